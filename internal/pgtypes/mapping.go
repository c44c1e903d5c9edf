package pgtypes

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Postgres has no unsigned types, so each is the narrowest signed one that holds all its values.
var scalars = map[string]Type{
	"BOOLEAN": Bool,
	"TINYINT": Int2, "UTINYINT": Int2, "SMALLINT": Int2,
	"USMALLINT": Int4, "INTEGER": Int4,
	"UINTEGER": Int8, "BIGINT": Int8,
	"UBIGINT": numeric(20, 0), "HUGEINT": numeric(39, 0), "UHUGEINT": numeric(39, 0), "BIGNUM": Numeric,
	"FLOAT": Float4, "DOUBLE": Float8,
	"BLOB": Bytea, "UUID": UUID, "JSON": JSON,
	"DATE": Date, "TIME": Time, "INTERVAL": Interval,
	"TIMESTAMP": Timestamp, "TIMESTAMP_S": Timestamp, "TIMESTAMP_MS": Timestamp, "TIMESTAMP_NS": Timestamp,
	"TIMESTAMPTZ": TimestampTZ, "TIMESTAMP WITH TIME ZONE": TimestampTZ,
}

// Spellings lists the types without parameters that Of knows by name.
func Spellings() []string { return slices.Sorted(maps.Keys(scalars)) }

// Of maps a type as duck.Column or schema.Type spells it. A list is an array. Structs, maps, and lists of those or of
// lists are json, since the rows of a Postgres array must be equally long. Whatever else Postgres lacks is text.
func Of(spelling string) Type {
	if elem, isList := cutList(spelling); isList {
		if _, nested := cutList(elem); nested || isRecord(elem) {
			return JSON
		}
		return Of(elem).ArrayOf()
	}
	if t, known := scalars[spelling]; known {
		return t
	}
	if isRecord(spelling) {
		return JSON
	}
	if digits, isDecimal := strings.CutPrefix(spelling, "DECIMAL"); isDecimal {
		var precision, scale int32
		if _, err := fmt.Sscanf(digits, "(%d,%d)", &precision, &scale); err == nil {
			return numeric(precision, scale)
		}
	}
	return Text
}

func cutList(spelling string) (elem string, isList bool) {
	if !strings.HasSuffix(spelling, "]") {
		return "", false
	}
	return spelling[:max(strings.LastIndexByte(spelling, '['), 0)], true
}

func isRecord(spelling string) bool {
	return strings.HasPrefix(spelling, "STRUCT(") || strings.HasPrefix(spelling, "MAP(")
}
