package view

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/span"
)

// Events arrive roughly in time order, so when a view is grouped by time most of its groups lie in one
// partial only. Each partial records the times that it spans, and a read merges just where those overlap.

// leastSpared is how many rows must skip the merge to pay for planning a second branch.
const leastSpared = 20_000

// TimeKey returns the index of the first key that is a timestamp, or -1.
func TimeKey(definition *plan.Fold) int {
	return slices.IndexFunc(definition.Keys, func(key plan.Column) bool { return key.Type == "TIMESTAMPTZ" || key.Type == "TIMESTAMP" })
}

// inTimeOrder sorts a grouped partial by its time key, if it has one, so that each chunk spans few times.
func (f *Fold) inTimeOrder(query string) string {
	if key := TimeKey(f.Plan); key >= 0 && f.Plan.Grouped {
		return fmt.Sprintf("FROM (%s) ORDER BY %d", query, key+1)
	}
	return query
}

// resident is a partial's rows in memory.
type resident struct {
	*duck.Table
	// times spans each chunk's time key. It is empty for a chunk with a time that is NULL or infinite.
	times []span.Range
}

// runs returns the chunks that may hold some times, or all for none. It returns a run even if none does.
func (r *resident) runs(during span.Range) []duck.Run {
	if during.Len() == 0 || r.times == nil {
		return []duck.Run{r.Whole()}
	}
	runs := []duck.Run{{Table: r.Table}}
	for i, times := range r.times {
		if times.Len() == 0 || times.Intersect(during).Len() > 0 {
			runs = append(runs, duck.Run{Table: r.Table, From: i, To: i + 1})
		}
	}
	return runs
}

// hull is the chunks from the first to the last of runs.
func (r *resident) hull(during span.Range) duck.Run {
	runs := r.runs(during)
	return duck.Run{Table: r.Table, From: runs[min(1, len(runs)-1)].From, To: runs[len(runs)-1].To}
}

// Always spans every Instant.
var Always = span.Range{From: -math.MaxInt64 / 4, To: math.MaxInt64 / 4}

// Instant is a time's microseconds, with the infinities brought within reach of arithmetic.
func Instant(time duck.Value) int64 { return min(max(time.Int(), Always.From), Always.To-1) }

// reside takes over a table, and also returns the span of all its times.
func (f *Fold) reside(table *duck.Table) (r *resident, all span.Range) {
	r = &resident{Table: table}
	key := TimeKey(f.Plan)
	if key < 0 {
		return r, all
	}
	for _, rows := range table.Chunks() {
		times, finite := span.Range{}, true
		for row := range rows {
			if value := row.Value(key); value.IsNull() {
				finite = false
			} else {
				at := Instant(value)
				times, finite = times.Hull(span.Range{From: at, To: at + 1}), finite && at == value.Int()
			}
		}
		if all = all.Hull(times); !finite {
			times = span.Range{}
		}
		r.times = append(r.times, times)
	}
	return r, all
}

// overlaps returns the times that several parts span, and a guess at how many rows lie outside them.
func overlaps(parts []part) (shared span.Set, spared int64) {
	var seen span.Set
	for _, p := range parts {
		shared = span.Union(append(seen.Within(p.times), shared...)...)
		seen = span.Union(append(seen, p.times)...)
	}
	for _, p := range parts {
		if p.times.Len() > 0 {
			spared += int64(float64(p.rows) * (1 - float64(shared.Within(p.times).Len())/float64(p.times.Len())))
		}
	}
	return shared, spared
}

// result gives the fold's result over some parts.
func (f *Fold) result(ctx context.Context, loans *duck.Loans, parts []part, bounds []plan.Bound) (string, error) {
	shared, spared := overlaps(parts)
	if len(parts) == 1 || parts[0].during.Len() > 0 || spared < min(leastSpared, f.keeper.tuning.EagerRows) {
		rows, err := f.union(ctx, loans, parts, bounds)
		return f.Plan.ResultSQL(rows, len(parts) == 1), err
	}
	// Index 0 has the rows whose groups are whole, and 1 those that may need merging.
	var runs [2][]duck.Run
	var branches [2][]string
	var stored []part
	for _, p := range parts {
		if p.table == nil {
			stored = append(stored, p)
			continue
		}
		for i, times := range p.table.times {
			side := min(len(shared.Within(times)), 1)
			if times.Len() == 0 {
				side = 1
			}
			runs[side] = append(runs[side], duck.Run{Table: p.table.Table, From: i, To: i + 1})
		}
	}
	if len(stored) > 0 {
		rows, err := f.readFiles(ctx, loans, stored, bounds)
		if err != nil {
			return "", err
		}
		// A time that is NULL or infinite has no number.
		test := fmt.Sprintf("FROM (%s) WHERE %s IS ", rows, loans.Member(shared, "epoch_us("+f.Plan.Keys[TimeKey(f.Plan)].Name+")"))
		branches = [2][]string{{test + "FALSE"}, {test + "NOT FALSE"}}
	}
	var results []string
	for side := range runs {
		if len(runs[side]) > 0 {
			branches[side] = append(branches[side], "FROM "+loans.Add(duck.Lend(runs[side]...)).From())
		}
		if len(branches[side]) > 0 {
			results = append(results, f.Plan.ResultSQL(strings.Join(branches[side], " UNION ALL "), side == 0))
		}
	}
	return strings.Join(results, " UNION ALL "), nil
}
