package duck

import (
	"fmt"
	"slices"
	"strings"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/freshetdb/freshet/internal/schema"
)

// Column describes a column of a result.
type Column struct {
	Name string
	Type string
	// Plain is Type, with aggregate states spelled as the plain values that they consist of.
	Plain string
	// Storable says that the values come back whole from a Parquet file, when cast to InFile and back.
	Storable bool
	// InFile is Plain, with text in place of the types that Parquet would round.
	InFile string

	keyable bool
}

// shape is a DuckDB type, copied out of DuckDB.
type shape struct {
	id           capi.Type
	alias        string
	width, scale uint8    // of a decimal
	length       int      // of an array
	bytes        int      // see slotBytes
	names        []string // of a struct's or union's members, or an enum's values
	children     []*shape // a map has one, the struct of its entries
}

type scalar struct {
	name  string
	bytes int
	// inParquet says that Parquet holds every value exactly.
	inParquet bool
}

var scalars = map[capi.Type]scalar{
	capi.TypeBoolean:     {"BOOLEAN", 1, true},
	capi.TypeTinyInt:     {"TINYINT", 1, true},
	capi.TypeSmallInt:    {"SMALLINT", 2, true},
	capi.TypeInteger:     {"INTEGER", 4, true},
	capi.TypeBigInt:      {"BIGINT", 8, true},
	capi.TypeUTinyInt:    {"UTINYINT", 1, true},
	capi.TypeUSmallInt:   {"USMALLINT", 2, true},
	capi.TypeUInteger:    {"UINTEGER", 4, true},
	capi.TypeUBigInt:     {"UBIGINT", 8, true},
	capi.TypeFloat:       {"FLOAT", 4, true},
	capi.TypeDouble:      {"DOUBLE", 8, true},
	capi.TypeDate:        {"DATE", 4, true},
	capi.TypeTime:        {"TIME", 8, true},
	capi.TypeTimestamp:   {"TIMESTAMP", 8, true},
	capi.TypeTimestampTZ: {"TIMESTAMPTZ", 8, true},
	capi.TypeVarchar:     {"VARCHAR", 16, true},
	capi.TypeBlob:        {"BLOB", 16, true},
	capi.TypeUUID:        {"UUID", 16, true},
	capi.TypeSQLNull:     {"INTEGER", 4, true},
	capi.TypeHugeInt:     {"HUGEINT", 16, false},
	capi.TypeUHugeInt:    {"UHUGEINT", 16, false},
	capi.TypeInterval:    {"INTERVAL", 16, false},
	capi.TypeTimestampS:  {"TIMESTAMP_S", 8, false},
	capi.TypeTimestampMS: {"TIMESTAMP_MS", 8, false},
	capi.TypeTimestampNS: {"TIMESTAMP_NS", 8, false},
	capi.TypeTimeNS:      {"TIME_NS", 8, false},
	capi.TypeTimeTZ:      {"TIMETZ", 8, false},
	capi.TypeBit:         {"BIT", 16, false},
	capi.TypeBigNum:      {"BIGNUM", 16, false},
}

func columnOf(name string, logical capi.LogicalType) Column {
	return shapeOf(logical).column(name)
}

func (s *shape) column(name string) Column {
	column := Column{Name: name, Type: s.spell(false), Plain: s.spell(false), InFile: s.spell(true), Storable: s.storable(), keyable: s.comparesByBytes()}
	if s.alias != "" {
		column.Type = s.alias
	}
	return column
}

func shapeOf(logical capi.LogicalType) *shape {
	s := &shape{id: capi.GetTypeId(logical), alias: capi.LogicalTypeGetAlias(logical)}
	adopt := func(child capi.LogicalType) {
		s.children = append(s.children, shapeOf(child))
		capi.DestroyLogicalType(&child)
	}
	switch s.id {
	case capi.TypeDecimal:
		s.width, s.scale = capi.DecimalWidth(logical), capi.DecimalScale(logical)
	case capi.TypeList, capi.TypeMap:
		adopt(capi.ListTypeChildType(logical))
	case capi.TypeArray:
		s.length = int(capi.ArrayTypeArraySize(logical))
		adopt(capi.ArrayTypeChildType(logical))
	case capi.TypeStruct:
		for i := range capi.StructTypeChildCount(logical) {
			s.names = append(s.names, capi.StructTypeChildName(logical, i))
			adopt(capi.StructTypeChildType(logical, i))
		}
	case capi.TypeUnion:
		for i := range capi.UnionTypeMemberCount(logical) {
			s.names = append(s.names, capi.UnionTypeMemberName(logical, i))
			adopt(capi.UnionTypeMemberType(logical, i))
		}
	case capi.TypeEnum:
		for i := range capi.EnumDictionarySize(logical) {
			s.names = append(s.names, schema.QuoteText(capi.EnumDictionaryValue(logical, capi.IdxT(i))))
		}
	}
	s.bytes = s.slotBytes()
	return s
}

func (s *shape) isJSON() bool { return s.alias == "JSON" }

func (s *shape) spell(inFile bool) string {
	switch s.id {
	case capi.TypeDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", s.width, s.scale)
	case capi.TypeList:
		return s.children[0].spell(inFile) + "[]"
	case capi.TypeArray:
		return fmt.Sprintf("%s[%d]", s.children[0].spell(inFile), s.length)
	case capi.TypeMap:
		entry := s.children[0].children
		return fmt.Sprintf("MAP(%s, %s)", entry[0].spell(inFile), entry[1].spell(inFile))
	case capi.TypeStruct:
		return "STRUCT(" + s.spellMembers(inFile) + ")"
	case capi.TypeUnion:
		return "UNION(" + s.spellMembers(inFile) + ")"
	case capi.TypeEnum:
		return "ENUM(" + strings.Join(s.names, ", ") + ")"
	case capi.TypeGeometry:
		return "GEOMETRY"
	case capi.TypeVariant:
		return "VARIANT"
	}
	scalar, known := scalars[s.id]
	switch {
	case !known:
		return "UNKNOWN"
	case inFile && !scalar.inParquet:
		return "VARCHAR"
	case s.isJSON():
		return "JSON"
	default:
		return scalar.name
	}
}

func (s *shape) spellMembers(inFile bool) string {
	members := make([]string, len(s.children))
	for i, child := range s.children {
		members[i] = schema.QuoteName(s.names[i]) + " " + child.spell(inFile)
	}
	return strings.Join(members, ", ")
}

func (s *shape) storable() bool {
	switch s.id {
	case capi.TypeDecimal, capi.TypeList, capi.TypeMap, capi.TypeStruct:
		unnamed := s.id == capi.TypeStruct && (len(s.names) == 0 || slices.Contains(s.names, ""))
		return !unnamed && !slices.ContainsFunc(s.children, func(child *shape) bool { return !child.storable() })
	default:
		_, known := scalars[s.id]
		return known
	}
}

// slotBytes is what one row takes in a vector, apart from its children and long strings.
func (s *shape) slotBytes() int {
	switch {
	case s.id == capi.TypeStruct:
		return 0
	case s.id == capi.TypeDecimal && s.width <= 4:
		return 2
	case s.id == capi.TypeDecimal && s.width <= 9:
		return 4
	case s.id == capi.TypeDecimal && s.width <= 18:
		return 8
	}
	if scalar, known := scalars[s.id]; known {
		return scalar.bytes
	}
	return 16
}

var typeOfKind = map[schema.Kind]capi.Type{
	schema.Boolean: capi.TypeBoolean, schema.TinyInt: capi.TypeTinyInt, schema.SmallInt: capi.TypeSmallInt,
	schema.Integer: capi.TypeInteger, schema.BigInt: capi.TypeBigInt, schema.HugeInt: capi.TypeHugeInt,
	schema.UTinyInt: capi.TypeUTinyInt, schema.USmallInt: capi.TypeUSmallInt, schema.UInteger: capi.TypeUInteger,
	schema.UBigInt: capi.TypeUBigInt, schema.Float: capi.TypeFloat, schema.Double: capi.TypeDouble,
	schema.Decimal: capi.TypeDecimal, schema.Text: capi.TypeVarchar, schema.Blob: capi.TypeBlob,
	schema.UUID: capi.TypeUUID, schema.Date: capi.TypeDate, schema.Time: capi.TypeTime,
	schema.Timestamp: capi.TypeTimestamp, schema.TimestampTZ: capi.TypeTimestampTZ,
	schema.JSON: capi.TypeVarchar, schema.List: capi.TypeList,
}

func shapeOfType(t schema.Type) *shape {
	s := &shape{id: typeOfKind[t.Kind], width: t.Precision, scale: t.Scale}
	switch t.Kind {
	case schema.JSON:
		s.alias = "JSON"
	case schema.List:
		s.children = []*shape{shapeOfType(*t.Elem)}
	}
	s.bytes = s.slotBytes()
	return s
}

// logicalType returns a new DuckDB type for a shape made by shapeOfType.
func (s *shape) logicalType() capi.LogicalType {
	switch s.id {
	case capi.TypeDecimal:
		return capi.CreateDecimalType(s.width, s.scale)
	case capi.TypeList:
		child := s.children[0].logicalType()
		defer capi.DestroyLogicalType(&child)
		return capi.CreateListType(child)
	}
	logical := capi.CreateLogicalType(s.id)
	if s.isJSON() {
		capi.LogicalTypeSetAlias(logical, s.alias)
	}
	return logical
}

// ColumnsOf describes declared columns as a result would.
func ColumnsOf(declared []schema.Column) (columns []Column) {
	for _, column := range declared {
		columns = append(columns, shapeOfType(column.Type).column(column.Name))
	}
	return columns
}
