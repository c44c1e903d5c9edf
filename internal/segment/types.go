package segment

import (
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/schema"
)

// ReadExpr is the DuckDB expression that gives a column of a segment its own type.
func ReadExpr(column schema.Column) string {
	if column.Type.Innermost().Kind == schema.HugeInt {
		return schema.QuoteName(column.Name) + "::" + column.Type.String()
	}
	return schema.QuoteName(column.Name)
}

func leafPath(column schema.Column) []string {
	path := []string{column.Name}
	for t := column.Type; t.Kind == schema.List; t = *t.Elem {
		path = append(path, "list", "element")
	}
	return path
}

func physicalType(t schema.Type) format.Type {
	switch t.Kind {
	case schema.Boolean:
		return format.Boolean
	case schema.TinyInt, schema.SmallInt, schema.Integer, schema.UTinyInt, schema.USmallInt, schema.UInteger, schema.Date:
		return format.Int32
	case schema.Float:
		return format.Float
	case schema.Double:
		return format.Double
	case schema.Text, schema.Blob, schema.JSON, schema.HugeInt: // Parquet has no such integer, so it goes as digits
		return format.ByteArray
	}
	if batch.LayoutOf(t) == batch.Wides {
		return format.FixedLenByteArray
	}
	return format.Int64
}

var convertedTypes = map[schema.Kind]deprecated.ConvertedType{
	schema.TinyInt: deprecated.Int8, schema.SmallInt: deprecated.Int16, schema.UTinyInt: deprecated.Uint8,
	schema.USmallInt: deprecated.Uint16, schema.UInteger: deprecated.Uint32, schema.UBigInt: deprecated.Uint64,
	schema.Text: deprecated.UTF8, schema.HugeInt: deprecated.UTF8, schema.JSON: deprecated.Json,
	schema.Date: deprecated.Date, schema.Decimal: deprecated.Decimal,
}

func fileSchema(columns []schema.Column) []format.SchemaElement {
	elements := []format.SchemaElement{{Name: "segment", NumChildren: thrift.New(int32(len(columns)))}}
	optional, one := thrift.New(format.Optional), thrift.New[int32](1)
	for _, column := range columns {
		name, t := column.Name, column.Type
		for ; t.Kind == schema.List; name, t = "element", *t.Elem {
			elements = append(elements,
				format.SchemaElement{Name: name, RepetitionType: optional, NumChildren: one, ConvertedType: thrift.New(deprecated.List)},
				format.SchemaElement{Name: "list", RepetitionType: thrift.New(format.Repeated), NumChildren: one})
		}
		elements = append(elements, leafElement(name, t))
	}
	return elements
}

func leafElement(name string, t schema.Type) format.SchemaElement {
	element := format.SchemaElement{Name: name, RepetitionType: thrift.New(format.Optional), Type: thrift.New(physicalType(t))}
	if converted, ok := convertedTypes[t.Kind]; ok {
		element.ConvertedType = thrift.New(converted)
	}
	if physicalType(t) == format.FixedLenByteArray {
		element.TypeLength = thrift.New[int32](16)
	}
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch t.Kind {
	case schema.Decimal:
		element.Precision, element.Scale = thrift.New(int32(t.Precision)), thrift.New(int32(t.Scale))
	case schema.UUID:
		element.LogicalType.Value = &format.UUIDType{}
	case schema.Time:
		element.LogicalType.Value = &format.TimeType{Unit: micros}
	case schema.Timestamp, schema.TimestampTZ:
		element.LogicalType.Value = &format.TimestampType{Unit: micros, IsAdjustedToUTC: t.Kind == schema.TimestampTZ}
	}
	return element
}
