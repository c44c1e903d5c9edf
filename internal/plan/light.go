package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// extremes has the least and the greatest value of each of numberTypes.
var (
	numberTypes = words("TINYINT SMALLINT INTEGER BIGINT UTINYINT USMALLINT UINTEGER UBIGINT FLOAT DOUBLE")
	extremes    = words(`0 -128 127 255 -32768 32767 65535 -2147483648 2147483647 4294967295
		-9223372036854775808 9223372036854775807 18446744073709551615 -3.4e38 3.4e38 -1.79e308 1.79e308 -inf inf nan`)
)

func (r *resolved) isLight(f *Fold) bool {
	return !f.Reduces() && f.feed.isStream() && len(f.guard.filters) == 0 &&
		!slices.ContainsFunc(f.keys, func(key *syntax.Expr) bool { return canFail(key) && !r.isSafeArithmetic(key, f.feed) })
}

// isSafeArithmetic recognizes one operation on a column of numbers and a constant that no value makes fail.
// If any value did, then so would one of the extremes, or zero.
func (r *resolved) isSafeArithmetic(e *syntax.Expr, rows *feed) bool {
	if !slices.Contains(words("+ - * / // %"), e.FunctionName()) || len(e.Args) != 2 {
		return false
	}
	column, constant := e.Args[0].Expr, e.Args[1].Expr
	if column.Class == syntax.Constant && strings.Contains("+-*", e.FunctionName()) {
		column, constant = constant, column
	}
	if column.Class != syntax.ColumnRef || len(column.Names) != 1 || constant.Class != syntax.Constant {
		return false
	}
	columnType := rows.storedType(column.Names[0])
	if !slices.Contains(numberTypes, columnType) {
		return false
	}
	tried, err := r.db.Query(r.ctx, fmt.Sprintf("SELECT %s FROM (SELECT TRY_CAST(unnest([%s]) AS %s) AS %s)",
		e.SQL(), strings.Join(mapEach(extremes, schema.QuoteText), ", "), columnType, column.SQL()))
	if err == nil {
		tried.Close()
	}
	return err == nil
}

// OnStream returns those of some bounds on a light fold's keys that hold for columns of its stream.
func (f *Fold) OnStream(bounds []Bound) (kept []Bound) {
	for _, bound := range bounds {
		if key := f.keys[f.keyIndex(bound.Column)]; key.Class == syntax.ColumnRef && len(key.Names) == 1 {
			kept = append(kept, Bound{key.Names[0], bound.Op, bound.SQL})
		}
	}
	return kept
}
