package view

import (
	"context"
	"strings"

	"github.com/freshetdb/freshet/internal/cores"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/span"
)

// A light fold's partials would be a second copy of its stream, which gains only an index. So it starts
// direct: it has none, and is read from the log. It is copied once a read would have gained by that.

// ReadsLog reports whether the fold is direct.
func (f *Fold) ReadsLog() bool { return f.direct.Load() }

// readDirect returns a SELECT of the bases' rows and the stream's.
func (f *Fold) readDirect(ctx context.Context, loans *duck.Loans, in Inputs, bases []part, wanted Wanted) (string, error) {
	stream, bounds := in.Streams[0], f.Plan.OnStream(wanted.Bounds)
	ids := stream.Live(stream.IDs())
	if wanted.Prune != nil {
		ids = wanted.Prune(stream, LogBounds(bounds))
	}
	narrow := len(wanted.Keys.Columns) > 0 || wanted.During.Len() > 0
	if (wanted.Standing || narrow && ids.Len() > f.keeper.tuning.StoreRows) && !f.copying.Swap(true) {
		f.nudge()
	}
	var branches []string
	if len(bases) > 0 {
		expired, err := f.readFiles(ctx, loans, bases, wanted.Bounds)
		if err != nil {
			return "", err
		}
		branches = append(branches, expired)
	}
	// DuckDB gives each guarded scan one thread.
	hull, shares := ids.Hull(), int64(1)
	if f.Plan.CanFail() {
		shares = min(int64(cores.Count()), 1+ids.Len()/f.keeper.tuning.StoreRows)
	}
	for i := range shares {
		share := span.Range{From: hull.From + hull.Len()*i/shares, To: hull.From + hull.Len()*(i+1)/shares}
		rows, err := f.keeper.log.Scan(ctx, loans, stream, ids.Within(share))
		if err != nil {
			return "", err
		}
		branches = append(branches, f.Plan.LightSQL(rows, bounds))
	}
	return strings.Join(branches, " UNION ALL "), nil
}

func (f *Fold) directFailures(ctx context.Context, loans *duck.Loans, in Inputs) ([]plan.Failures, error) {
	if !f.Plan.CanFail() {
		return nil, nil
	}
	return f.reader(ctx, loans, in, in.whole()).failures()
}
