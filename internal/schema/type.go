// Package schema describes the columns of streams and their types.
package schema

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds. Their numbers are not stored; their names are.
const (
	Boolean Kind = iota + 1
	TinyInt
	SmallInt
	Integer
	BigInt
	HugeInt
	UTinyInt
	USmallInt
	UInteger
	UBigInt
	Float
	Double
	Decimal
	Text
	Blob
	UUID
	Date
	Time
	Timestamp
	TimestampTZ
	JSON
	List
)

// spellings lists each kind's names, the canonical one first.
var spellings = map[Kind][]string{
	Boolean:     {"BOOLEAN", "BOOL"},
	TinyInt:     {"TINYINT", "INT1"},
	SmallInt:    {"SMALLINT", "INT2", "INT16"},
	Integer:     {"INTEGER", "INT", "INT4", "INT32"},
	BigInt:      {"BIGINT", "INT8", "INT64", "LONG"},
	HugeInt:     {"HUGEINT", "INT128"},
	UTinyInt:    {"UTINYINT", "UINT8"},
	USmallInt:   {"USMALLINT", "UINT16"},
	UInteger:    {"UINTEGER", "UINT32"},
	UBigInt:     {"UBIGINT", "UINT64"},
	Float:       {"FLOAT", "REAL", "FLOAT4"},
	Double:      {"DOUBLE", "DOUBLE PRECISION", "FLOAT8"},
	Decimal:     {"DECIMAL", "NUMERIC"},
	Text:        {"TEXT", "VARCHAR", "STRING", "CHAR", "CHARACTER VARYING"},
	Blob:        {"BLOB", "BYTEA", "BINARY", "VARBINARY"},
	UUID:        {"UUID"},
	Date:        {"DATE"},
	Time:        {"TIME", "TIME WITHOUT TIME ZONE"},
	Timestamp:   {"TIMESTAMP", "DATETIME", "TIMESTAMP WITHOUT TIME ZONE"},
	TimestampTZ: {"TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"},
	JSON:        {"JSON", "JSONB"},
}

// Limits on types.
const (
	MaxPrecision = 38
	MaxListDepth = 8
)

// Type is the type of a column.
type Type struct {
	Kind             Kind
	Precision, Scale uint8 // of a Decimal
	Elem             *Type // of a List
}

// Of returns the type of a kind that takes no parameters.
func Of(kind Kind) Type { return Type{Kind: kind} }

// ListOf returns the type of lists of elem.
func ListOf(elem Type) Type { return Type{Kind: List, Elem: &elem} }

// Innermost is the type itself, unless that is a list.
func (t Type) Innermost() Type {
	for t.Kind == List {
		t = *t.Elem
	}
	return t
}

// String spells the type in SQL.
func (t Type) String() string {
	switch t.Kind {
	case List:
		return t.Elem.String() + "[]"
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	default:
		return spellings[t.Kind][0]
	}
}

var typePattern = regexp.MustCompile(`^([A-Z][A-Z0-9 ]*?) ?(?:\( ?(\d{1,9}) ?(?:, ?(\d{1,9}) ?)?\))?((?: ?\[ ?\])*)$`)

// ParseType reads a type as SQL spells it.
func ParseType(text string) (Type, error) {
	parts := typePattern.FindStringSubmatch(strings.ToUpper(strings.Join(strings.Fields(text), " ")))
	if parts == nil {
		return Type{}, unknownType(text)
	}
	name, precision, scale, depth := parts[1], parts[2], parts[3], strings.Count(parts[4], "[")
	var t Type
	for kind, names := range spellings {
		if slices.Contains(names, name) {
			t.Kind = kind
		}
	}
	switch {
	case t.Kind == 0:
		return Type{}, unknownType(name)
	case t.Kind == Decimal:
		digits, places := 18, 3
		if precision != "" {
			digits, _ = strconv.Atoi(precision)
			places, _ = strconv.Atoi("0" + scale)
		}
		if digits < 1 || digits > MaxPrecision || places > digits {
			return Type{}, fault.New(fault.Invalid, "%s needs a precision from 1 to %d and a scale no larger", text, MaxPrecision)
		}
		t.Precision, t.Scale = uint8(digits), uint8(places)
	case precision != "" && t.Kind != Text:
		return Type{}, fault.New(fault.Invalid, "type %s takes no parameters", name)
	}
	if depth > MaxListDepth {
		return Type{}, fault.New(fault.TooLarge, "lists nest at most %d deep", MaxListDepth)
	}
	for range depth {
		t = ListOf(t)
	}
	return t, nil
}

func unknownType(name string) error {
	var names []string
	for _, kind := range slices.Sorted(maps.Keys(spellings)) {
		names = append(names, spellings[kind][0])
	}
	return fault.New(fault.Invalid, "a column cannot have the type %s", name).
		WithHint("the types are %s, and lists such as TEXT[]", strings.Join(names, ", ")).
		Suggest(name, names)
}

// MarshalText stores a type as its SQL spelling.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}
