package view

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/span"
)

// Wanted says what a reader needs of a fold. It may get more rows.
type Wanted struct {
	// States asks for the rows of the partials as they are, and not for the fold's result.
	States bool
	// Bounds are on keys. Keys, and During on the TimeKey, repeat some of them in a form that needs no query.
	Bounds []plan.Bound
	Keys   duck.Keys
	During span.Range
	// Prune, if set, is Stream.Prune with the parameters that Bounds may mention.
	Prune func(*eventlog.Stream, []eventlog.Bound) span.Set
	// Standing says that nobody waits for this read, so writes need not fold for the next.
	Standing bool
}

// Read returns a SELECT of the fold's rows, which is good until the loans end.
// The caller has called Files.Hold and Keeper.Enter.
func (f *Fold) Read(ctx context.Context, loans *duck.Loans, in Inputs, wanted Wanted) (string, error) {
	f.lastRead.Store(time.Now().UnixMicro())
	if !wanted.Standing {
		f.noteAsked(f.lastRead.Load())
	}
	bases, err := f.baseParts(in)
	if err != nil {
		return "", err
	}
	return f.readWith(ctx, loans, in, bases, wanted)
}

func (f *Fold) readWith(ctx context.Context, loans *duck.Loans, in Inputs, bases []part, wanted Wanted) (string, error) {
	if f.direct.Load() {
		return f.readDirect(ctx, loans, in, bases, wanted)
	}
	for {
		c, err := f.complete(ctx, in)
		if err != nil {
			return "", err
		}
		query, err := f.readParts(ctx, loans, slices.Concat(bases, c.parts), wanted)
		if c.close(); !errors.Is(err, errCoverChanged) {
			return query, err
		}
	}
}

func (f *Fold) readParts(ctx context.Context, loans *duck.Loans, parts []part, wanted Wanted) (rows string, err error) {
	parts = slices.DeleteFunc(parts, func(p part) bool { return p.rows == 0 || p.table == nil && p.misses(wanted.During) })
	for i := range parts {
		parts[i].during = wanted.During
	}
	if narrowed := narrow(parts, wanted); narrowed != nil {
		defer narrowed.Close()
		// The rows in files are the older ones, unless memory is short.
		parts = append(slices.DeleteFunc(parts, func(p part) bool { return p.table != nil }), part{table: &resident{Table: narrowed}})
	} else if len(parts) > 0 && f.Plan.Grouped && !wanted.States {
		return f.result(ctx, loans, parts, wanted.Bounds)
	}
	if rows, err = f.union(ctx, loans, parts, wanted.Bounds); len(parts) == 0 {
		rows = f.Plan.EmptySQL()
	}
	if wanted.States || !f.Plan.Grouped {
		return rows, err
	}
	return f.Plan.ResultSQL(rows, false), err
}

// misses reports whether a part has no row during some times.
func (p part) misses(during span.Range) bool {
	return during.Len() > 0 && p.times.Intersect(during).Len() == 0
}

// narrow returns the rows in memory that have the wanted keys, or nil. DuckDB filters those in files.
func narrow(parts []part, wanted Wanted) *duck.Table {
	if len(wanted.Keys.Columns) == 0 {
		return nil
	}
	var runs []duck.Run
	for _, p := range parts {
		if p.table != nil {
			runs = append(runs, p.table.hull(wanted.During))
		}
	}
	if len(runs) == 0 {
		return nil
	}
	return duck.Matching(runs, wanted.Keys)
}
