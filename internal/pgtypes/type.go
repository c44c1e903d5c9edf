// Package pgtypes says which Postgres type stands for each of Freshet's and DuckDB's, and reads arrays of them.
package pgtypes

import "slices"

// Type is a Postgres type. OIDs are those of Postgres itself, which drivers have built in.
type Type struct {
	OID uint32
	// Name is as in pg_type: int4, _int4. Title is as in SQL, without the modifier: integer, integer[].
	Name, Title string
	// Size is in bytes, or -1 if it varies.
	Size int16
	// Modifier holds a numeric's precision and scale, and is otherwise -1.
	Modifier int32
	// Category is as in pg_type: N for numbers, S for strings, A for arrays.
	Category byte
	// Elem is the OID of an array's elements, and Array that of arrays of this type. Either may be 0.
	Elem, Array uint32
}

var all []Type

func define(oid, array uint32, name, title string, size int16, category byte) Type {
	t := Type{OID: oid, Name: name, Title: title, Size: size, Modifier: -1, Category: category, Array: array}
	all = append(all, t, t.ArrayOf())
	return t
}

// The types that results have.
var (
	Bool        = define(16, 1000, "bool", "boolean", 1, 'B')
	Bytea       = define(17, 1001, "bytea", "bytea", -1, 'U')
	Int8        = define(20, 1016, "int8", "bigint", 8, 'N')
	Int2        = define(21, 1005, "int2", "smallint", 2, 'N')
	Int4        = define(23, 1007, "int4", "integer", 4, 'N')
	Text        = define(25, 1009, "text", "text", -1, 'S')
	JSON        = define(114, 199, "json", "json", -1, 'U')
	Float4      = define(700, 1021, "float4", "real", 4, 'N')
	Float8      = define(701, 1022, "float8", "double precision", 8, 'N')
	Date        = define(1082, 1182, "date", "date", 4, 'D')
	Time        = define(1083, 1183, "time", "time without time zone", 8, 'D')
	Timestamp   = define(1114, 1115, "timestamp", "timestamp without time zone", 8, 'D')
	TimestampTZ = define(1184, 1185, "timestamptz", "timestamp with time zone", 8, 'D')
	Interval    = define(1186, 1187, "interval", "interval", 16, 'T')
	Numeric     = define(1700, 1231, "numeric", "numeric", -1, 'N')
	UUID        = define(2950, 2951, "uuid", "uuid", 16, 'U')
)

// The types that only parameters and the catalog name.
var (
	_      = define(18, 1002, "char", `"char"`, 1, 'Z')
	_      = define(19, 1003, "name", "name", 64, 'S')
	_      = define(26, 1028, "oid", "oid", 4, 'N')
	_      = define(1042, 1014, "bpchar", "character", -1, 'S')
	_      = define(1043, 1015, "varchar", "character varying", -1, 'S')
	TimeTZ = define(1266, 1270, "timetz", "time with time zone", 12, 'D')
	_      = define(3802, 3807, "jsonb", "jsonb", -1, 'U')
)

// All lists the types, and the arrays of each.
func All() []Type { return slices.Clone(all) }

// ByOID finds a type.
func ByOID(oid uint32) (Type, bool) {
	i := slices.IndexFunc(all, func(t Type) bool { return t.OID == oid })
	if i < 0 {
		return Type{}, false
	}
	return all[i], true
}

// ArrayOf is the type of arrays of t. Postgres has one for any number of dimensions.
func (t Type) ArrayOf() Type {
	if t.Elem != 0 {
		return t
	}
	return Type{OID: t.Array, Name: "_" + t.Name, Title: t.Title + "[]", Size: -1, Modifier: t.Modifier, Category: 'A', Elem: t.OID}
}

// A modifier counts the four bytes of a value's header.
const header = 4

func numeric(precision, scale int32) Type {
	t := Numeric
	t.Modifier = (precision<<16 | scale) + header
	return t
}
