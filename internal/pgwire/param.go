package pgwire

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/pgtypes"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

var engineTypes = map[uint32]string{
	pgtype.BoolOID: "BOOLEAN", pgtype.Int2OID: "SMALLINT", pgtype.Int4OID: "INTEGER", pgtype.Int8OID: "BIGINT", pgtype.OIDOID: "BIGINT",
	pgtype.Float4OID: "FLOAT", pgtype.Float8OID: "DOUBLE", pgtype.NumericOID: "DECIMAL(18,3)", pgtype.ByteaOID: "BLOB", pgtype.UUIDOID: "UUID",
	pgtype.DateOID: "DATE", pgtype.TimeOID: "TIME", pgtype.TimetzOID: "TIMETZ", pgtype.TimestampOID: "TIMESTAMP",
	pgtype.TimestamptzOID: "TIMESTAMPTZ", pgtype.IntervalOID: "INTERVAL",
}

// engineType is the one that a parameter takes in the engine, except that a numeric's digits follow its value.
func engineType(t pgtypes.Type) string {
	if t.Elem != 0 {
		return engineType(*elemOf(&t)) + "[]"
	}
	return cmp.Or(engineTypes[t.OID], "VARCHAR")
}

// param reads the value, nil for NULL, of the parameter at an index.
func (c *codec) param(index int, t *pgtypes.Type, data []byte, inBinary bool) (p duck.Param, err error) {
	if data == nil && engineType(*t) == "VARCHAR" {
		return duck.Null(), nil
	} else if data == nil {
		return duck.NullOf(engineType(*t)), nil
	}
	spelled, err := c.appendSpelled(nil, t, data, inBinary)
	switch {
	case err != nil:
	case !utf8.Valid(spelled):
		return p, fault.New(fault.BadData, "parameter $%d is not UTF-8", index+1)
	case t.Elem != 0:
		p, err = listParam(elemOf(t), spelled)
	default:
		p, err = scalarParam(t, string(spelled))
	}
	if err != nil {
		return p, fault.New(fault.BadData, "parameter $%d, %.40q, is not a value of the type %s", index+1, data, t.Title)
	}
	return p, nil
}

// scalarParam checks what a cast would round, and leaves the rest to the cast.
func scalarParam(t *pgtypes.Type, text string) (duck.Param, error) {
	switch typeName := engineType(*t); typeName {
	case "VARCHAR":
		return duck.Text(text), nil
	case "BOOLEAN":
		value, err := readBool(syntax.Option{Value: text})
		return duck.Bool(value), err
	case "SMALLINT", "INTEGER", "BIGINT":
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
		return duck.Typed(typeName, strconv.FormatInt(n, 10)), err
	case "BLOB":
		raw, err := base64.StdEncoding.DecodeString(text)
		return duck.Blob(raw), err
	case engineTypes[pgtype.NumericOID]:
		return duck.Typed(numericType(text), text), nil
	case "TIMESTAMPTZ":
		if !isoTime.MatchString(text) && !strings.HasSuffix(text, "infinity") {
			return duck.Text(text), nil // only a query can read the name of a zone
		}
		fallthrough
	default:
		return duck.Typed(typeName, text), nil
	}
}

func listParam(elem *pgtypes.Type, list []byte) (duck.Param, error) {
	var items []duck.Param
	var numbers []string
	typeName, nested := engineType(*elem), bytes.HasPrefix(list, []byte("[[")) && elem.OID != pgtype.JSONOID && elem.OID != pgtype.JSONBOID
	if nested { // text takes the type that its place needs
		return duck.Text(string(list)), nil
	}
	err := eachItem(list, elem, func(value []byte) (err error) {
		item := duck.Null()
		if value != nil {
			item, err = scalarParam(elem, string(value))
		}
		if items = append(items, item); value != nil && elem.OID == pgtype.NumericOID {
			numbers = append(numbers, string(value))
		}
		return err
	})
	if elem.OID == pgtype.NumericOID {
		typeName = numericType(numbers...)
	}
	return duck.ListOf(typeName, items), err
}

var decimalText = regexp.MustCompile(`^\s*[+-]?0*(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3}))?\s*$`)

// numericType holds some numbers with all their digits, if any type does.
func numericType(numbers ...string) string {
	whole, scale := 0, 0
	for _, number := range numbers {
		parts := decimalText.FindStringSubmatch(number)
		if parts == nil {
			return "DOUBLE"
		}
		exponent, _ := strconv.Atoi(parts[3])
		whole, scale = max(whole, len(parts[1])+exponent), max(scale, len(parts[2])-exponent)
	}
	switch {
	case whole+scale <= schema.MaxPrecision:
		return fmt.Sprintf("DECIMAL(%d,%d)", max(whole+scale, min(scale+1, schema.MaxPrecision)), scale)
	case whole == schema.MaxPrecision+1 && scale == 0:
		return "HUGEINT"
	default:
		return "DOUBLE"
	}
}
