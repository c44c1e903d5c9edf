package plan

import (
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/internal/syntax"
)

var arithmetic = words("+ - * / // %")

// IsLight reports whether the fold keeps every row of one stream, and does no more than arithmetic to it.
// Its rows can then be read from the stream about as quickly as from a copy.
func (f *Fold) IsLight() bool {
	if f.Reduces() || !f.feed.isStream() || len(f.guard.filters) > 0 {
		return false
	}
	for i, key := range f.keys {
		isNumber := orderOf(f.Keys[i].Type) == "number" || f.Keys[i].Type == "DOUBLE" || f.Keys[i].Type == "FLOAT"
		if canFail(key) && (!isNumber || key.Has(func(part *syntax.Expr) bool {
			return part.Class != syntax.ColumnRef && part.Class != syntax.Constant && !slices.Contains(arithmetic, part.FunctionName())
		})) {
			return false
		}
	}
	return true
}

// OnStream returns those of some bounds on a light fold's keys that hold for columns of its stream.
func (f *Fold) OnStream(bounds []Bound) (kept []Bound) {
	for _, bound := range bounds {
		if key := f.keys[slices.Index(f.keyNames(), bound.Column)]; key.Class == syntax.ColumnRef && len(key.Names) == 1 {
			kept = append(kept, Bound{key.Names[0], bound.Op, bound.SQL})
		}
	}
	return kept
}

// CanFail reports whether any row might make the fold's expressions fail.
func (f *Fold) CanFail() bool {
	exprs, _ := f.guard.checks()
	return len(exprs) > 0
}

// LightSQL is GuardedSQL for those of a stream's rows that are within some of its bounds.
func (f *Fold) LightSQL(rows string, bounds []Bound) string {
	if rows = fmt.Sprintf("FROM (%s) WHERE %s", rows, Where(bounds)); f.CanFail() {
		return f.GuardedSQL(rows)
	}
	return f.SQL(rows)
}
