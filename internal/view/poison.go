package view

import (
	"context"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/span"
)

// mostProbes bounds the search for poisoned rows in one fold. Past it, the fold fails with their error.
const mostProbes = 2000

// causedByRows reports whether other rows might not have given an error.
func causedByRows(err error) bool {
	return fault.Is(err, fault.Query) || fault.Is(err, fault.Invalid) || fault.Is(err, fault.Unsupported)
}

// survey counts the rows on which a fold's expressions fail. DuckDB's try() lets some errors through, such
// as an unknown time zone; the rows that raise those are poisoned, and are found by halving a fold's only stream.
type survey struct {
	probes   int
	failed   int64
	poisoned span.Set
}

func (s *survey) add(whole *reader, ids span.Range) error {
	var loans duck.Loans
	defer loans.Close()
	rows := *whole
	if rows.loans = &loans; len(rows.extent) == 1 {
		rows.extent = extent{{IDs: ids}}
	}
	failed, err := rows.countFailures()
	switch s.probes++; {
	case !causedByRows(err) || s.probes > mostProbes || len(rows.extent) > 1 || len(rows.in.Streams[0].Live(ids)) == 0:
		s.failed += failed
		return err
	case ids.Len() == 1:
		s.poisoned = span.Append(s.poisoned, ids)
		return nil
	}
	middle := ids.From + ids.Len()/2
	if err := s.add(whole, span.Range{From: ids.From, To: middle}); err != nil {
		return err
	}
	return s.add(whole, span.Range{From: middle, To: ids.To})
}

func (r *reader) failures() ([]plan.Failures, error) {
	source, err := r.source(true)
	return append(source.Failures, r.fold.Plan.Failures(source.SQL)), err
}

func (r *reader) countFailures() (count int64, err error) {
	lists, err := r.failures()
	for i := 0; i < len(lists) && err == nil; i++ {
		var more int64
		more, err = r.fold.keeper.log.DB.Count(r.ctx, lists[i].SQL)
		if count += more; causedByRows(err) {
			// No row is to blame for a query that cannot be bound.
			if _, unbound := r.fold.keeper.log.DB.Describe(r.ctx, lists[i].SQL); unbound != nil {
				return 0, fault.New(fault.Unavailable, "the rows do not have the columns that the view reads: %v", unbound)
			}
		}
	}
	return count, err
}

// foldGuarded folds without the rows that fail, and records those in the partial.
func (f *Fold) foldGuarded(rows *reader, p *partial) (*duck.Table, error) {
	var s survey
	if err := s.add(rows, p.ids); err != nil {
		return nil, err
	}
	p.failed, p.poisoned, rows.without = s.failed, s.poisoned, s.poisoned
	source, err := rows.source(true)
	if err != nil {
		return nil, err
	}
	return f.keeper.log.DB.Query(rows.ctx, f.inTimeOrder(f.Plan.GuardedSQL(source.SQL)))
}

// poisoned returns the rows that the parts leave out although their guards cannot.
func (c cover) poisoned() span.Set {
	var ids span.Set
	for _, p := range c.parts {
		ids = append(ids, p.poisoned...)
	}
	return span.Union(ids...)
}

// Failures lists the live rows on which the fold's expressions fail.
// Partials record only how many there are, so no refold can list a row twice.
func (f *Fold) Failures(ctx context.Context, loans *duck.Loans, in Inputs) (all []plan.Failures, err error) {
	if f.direct.Load() {
		return nil, nil
	}
	c, err := f.complete(ctx, in)
	if err != nil {
		return nil, err
	}
	defer c.close()
	poisoned := c.poisoned()
	for _, p := range c.parts {
		if p.failed == 0 {
			continue
		}
		rows := f.reader(ctx, loans, in, p.extent)
		rows.without = poisoned
		lists, err := rows.failures()
		if all = append(all, lists...); err != nil {
			return nil, err
		}
	}
	if len(poisoned) == 0 {
		return all, nil
	}
	rows, err := f.keeper.log.Scan(ctx, loans, in.Streams[0], poisoned)
	return append(all, f.Plan.AllFailed(rows)), err
}
