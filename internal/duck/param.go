package duck

import (
	"math/big"
	"strconv"
	"strings"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

// Param is the value of $1, $2 and so on.
type Param struct {
	// literal is the value in SQL, if it is text or an integer.
	literal string
	// typeName is set if the value is cast, which may fail.
	typeName string
	value    func() capi.Value
}

// Null is the NULL parameter.
func Null() Param { return Param{value: capi.CreateNullValue} }

// Bool is a BOOLEAN parameter.
func Bool(value bool) Param { return Param{value: func() capi.Value { return capi.CreateBool(value) }} }

// Text is a parameter that, like a quoted literal, takes the type that its place needs.
func Text(value string) Param {
	return Param{literal: schema.QuoteText(value), value: func() capi.Value {
		// An empty Go string may have no address, which DuckDB takes for an error.
		return capi.CreateVarcharLength(value+"\x00", capi.IdxT(len(value)))
	}}
}

// Number is a parameter with the type that SQL gives the same digits, so that none is lost.
func Number(text string) (Param, error) {
	if value, err := strconv.ParseInt(text, 10, 32); err == nil {
		return Param{literal: text, value: func() capi.Value { return capi.CreateInt32(int32(value)) }}, nil
	}
	if value, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Param{literal: text, value: func() capi.Value { return capi.CreateInt64(value) }}, nil
	}
	whole, fraction, _ := strings.Cut(text, ".")
	if width := len(strings.TrimPrefix(whole, "-")) + len(fraction); width <= schema.MaxPrecision {
		if unscaled, ok := new(big.Int).SetString(whole+fraction, 10); ok {
			wide := batch.Int128Of(unscaled)
			value := capi.NewDecimal(uint8(width), uint8(len(fraction)), capi.NewHugeInt(wide.Lo, wide.Hi))
			return Param{value: func() capi.Value { return capi.CreateDecimal(value) }}, nil
		}
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return Param{}, fault.New(fault.Invalid, "parameter %.40s is not a number that SQL can hold", text)
	}
	return Param{value: func() capi.Value { return capi.CreateDouble(value) }}, nil
}

// Literal returns an expression as it is, unless it is a parameter: then its value in SQL, or "" if that is not simple.
func Literal(expr string, params []Param) string {
	if n, err := strconv.Atoi(strings.TrimPrefix(expr, "$")); err == nil && expr[0] == '$' && n >= 1 && n <= len(params) {
		return params[n-1].literal
	}
	return expr
}

// Mentioning wraps a query so that it names every parameter, since DuckDB cannot bind $2 without $1.
func Mentioning(params []Param, query string) string {
	if len(params) == 0 {
		return query
	}
	names := make([]string, len(params))
	for i := range names {
		names[i] = "$" + strconv.Itoa(i+1)
	}
	return "WITH freshet_params AS (SELECT " + strings.Join(names, ", ") + ") FROM (" + query + ")"
}

// bind ignores surplus parameters, since a script's statements share them.
func bind(statement capi.PreparedStatement, params []Param) error {
	for i := capi.IdxT(1); i <= capi.NParams(statement); i++ {
		number, err := strconv.Atoi(capi.ParameterName(statement, i))
		if err != nil || number < 1 || number > len(params) {
			return fault.New(fault.Invalid, "a parameter has no value; %d were given", len(params)).
				WithHint("parameters are $1, $2 and so on, with no gaps")
		}
		value := params[number-1].value()
		bound := value.Ptr != nil && capi.BindValue(statement, i, value) == capi.StateSuccess
		if capi.DestroyValue(&value); !bound && params[number-1].typeName != "" {
			return fault.New(fault.BadData, "parameter $%d is not a value of the type %s", number, params[number-1].typeName)
		} else if !bound {
			return fault.New(fault.Invalid, "parameter $%d cannot be used", number)
		}
	}
	return nil
}
