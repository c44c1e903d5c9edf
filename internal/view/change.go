package view

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/span"
)

// Change says how a fold's inputs differ between two commits.
type Change uint8

// The changes, from the least. Hidden means that rows were hidden or restored, and perhaps others added.
const (
	Unchanged Change = iota
	Added
	Hidden
	TableChanged
)

// Since compares inputs with earlier ones.
func (in Inputs) Since(before Inputs) (change Change) {
	compare := func(was, is *eventlog.Stream) Change {
		switch {
		case !sameIDs(was.Hidden, is.Hidden):
			return Hidden
		case was.End != is.End:
			return Added
		default:
			return Unchanged
		}
	}
	for i, stream := range in.Streams {
		change = max(change, compare(before.Streams[i], stream))
	}
	for i, table := range in.Tables {
		if compare(before.Tables[i], table) != Unchanged {
			return TableChanged
		}
	}
	return change
}

// sameIDs is quick for a set that snapshots share.
func sameIDs(a, b span.Set) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}

// Additions returns the partials of the rows that were Added since some inputs, for the caller to close.
// It returns none if there are more than some rows to fold or to look at.
func (f *Fold) Additions(ctx context.Context, before, in Inputs, mostRows int64) (tables []*duck.Table, err error) {
	if in.ends().total()-before.ends().total() > f.keeper.tuning.LeafRows {
		return nil, nil
	}
	if !f.direct.Load() {
		whole, err := f.complete(ctx, in)
		if err != nil {
			return nil, err
		}
		whole.close()
	}
	c := f.coverFrom(in, before.ends())
	defer c.close()
	if len(c.gaps) > 0 || slices.ContainsFunc(c.parts, func(p part) bool { return p.table == nil }) {
		// They have been merged with earlier rows, or stored.
		p, err := f.foldExtent(ctx, in, between(before.ends(), in.ends()), false)
		if err != nil {
			return nil, err
		}
		defer p.table.Close()
		return shared([]part{{rows: p.rows, table: p.table}}, mostRows), nil
	}
	return shared(c.parts, mostRows), nil
}

func shared(parts []part, mostRows int64) (tables []*duck.Table) {
	for _, p := range parts {
		if mostRows -= p.rows; mostRows < 0 {
			return nil
		}
	}
	for _, p := range parts {
		tables = append(tables, p.table.Share())
	}
	return tables
}

// Bare returns a fold that keeps nothing, and is good only for Inputs and Gained.
func (k *Keeper) Bare(d Definition) *Fold {
	return &Fold{Plan: d.Plan, streamIDs: d.Streams, tables: d.Tables, keeper: k}
}

// Gained returns the partial of the rows that are live in one state of the inputs and not in another, but for
// those that have been erased. The files are those of newest, which is either.
func (f *Fold) Gained(ctx context.Context, loans *duck.Loans, from, to, newest Inputs, guarded bool) (string, error) {
	rows := &differenceReader{reader: f.reader(ctx, loans, newest, nil)}
	for i, stream := range newest.Streams {
		erased := span.Union(span.Range{To: stream.Expired}).Plus(stream.Purged)
		was, is := from.Streams[i].Live(from.Streams[i].IDs()), to.Streams[i].Live(to.Streams[i].IDs()).Minus(erased)
		gained := is.Minus(was)
		rows.gained, rows.common = append(rows.gained, gained), append(rows.common, is.Minus(gained))
	}
	source, err := f.Plan.Source(rows, guarded)
	if guarded {
		return f.Plan.GuardedSQL(source.SQL), err
	}
	return f.Plan.SQL(source.SQL), err
}

type differenceReader struct {
	*reader
	gained, common []span.Set
}

// Stream implements plan.Rows.
func (r *differenceReader) Stream(index int, portion plan.Portion, bounds []plan.Bound) (string, error) {
	var ids span.Set
	if portion != plan.Earlier {
		ids = r.gained[index]
	}
	if portion != plan.Added {
		met, err := r.prune(index, r.common[index], bounds)
		if ids = ids.Plus(met); err != nil {
			return "", err
		}
	}
	if len(ids) == 0 {
		return "", nil
	}
	return r.fold.keeper.log.Scan(r.ctx, r.loans, r.in.Streams[index], ids)
}
