package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/syntax"
)

// ranking is the fold's top in a form that needs no query, if it has one. A top with no partitions is a LIMIT, which DuckDB does well.
func (f *Fold) ranking(columns []duck.Column) *duck.Ranking {
	t := f.top
	if t == nil || f.Grouped || t.ranker != "rank" && (t.ranker != "row_number" || len(t.partition) == 0) {
		return nil
	}
	keyOf := func(e *syntax.Expr) int { return f.keyIndex(e.Names[0]) }
	if slices.ContainsFunc(t.exprs(), func(e *syntax.Expr) bool { return !columns[keyOf(e)].Rankable() }) {
		return nil
	}
	return t.by(keyOf)
}

func (t *top) by(columnOf func(*syntax.Expr) int) *duck.Ranking {
	return &duck.Ranking{
		N: t.n, Ties: t.ranker == "rank", Partition: mapEach(t.partition, columnOf),
		Orders: mapEach(t.orders, func(o *syntax.Order) duck.Order {
			direction, nulls := spellOrder(o)
			return duck.Order{Column: columnOf(o.Expr), Descending: direction == "DESC", NullsFirst: nulls == "NULLS FIRST"}
		}),
	}
}

// RanksByKeys reports whether the rows of a source can be ranked before the rest of their values are known.
// They cannot if one of those could fail, since that row would give up its place.
func (f *Fold) RanksByKeys() bool {
	for i := 0; f.Ranking != nil && i < len(f.keys); i++ {
		if !mentions(f.top.exprs(), keyName(i)) && canFail(f.keys[i]) {
			return false
		}
	}
	return f.Ranking != nil
}

// ContendersSQL gives each row's _id, which may repeat, and then what the returned ranking needs.
func (f *Fold) ContendersSQL(source string) (string, duck.Ranking) {
	values := []string{"_id"}
	ranking := f.top.by(func(e *syntax.Expr) int {
		value := f.keyValue(f.keyIndex(e.Names[0]), true)
		if !slices.Contains(values, value) {
			values = append(values, value)
		}
		return slices.Index(values, value)
	})
	return fmt.Sprintf("SELECT %s FROM (%s) WHERE %s", strings.Join(values, ", "), source, f.guard.plain()), *ranking
}

// UnrankedSQL is SQL for the rows that meet a condition, and keeps them all.
func (f *Fold) UnrankedSQL(source, condition string) string {
	return f.fold(fmt.Sprintf("FROM (%s) WHERE %s", source, condition), f.guard.plain())
}
