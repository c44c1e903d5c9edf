package view

import (
	"context"
	"fmt"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/plan"
)

// A light fold's partials would be a second copy of its stream, which gains only memory's speed and an index.
// So it starts direct: it has none, and is read from the log. It is copied once its reads would gain by that.

// scansPerCopy is about how many scans of a stream cost as much as copying it.
const scansPerCopy = 3

// ReadsLog reports whether the fold is direct.
func (f *Fold) ReadsLog() bool { return f.direct.Load() }

// startCopying has the background make the partials. Reads stay direct until it has.
func (f *Fold) startCopying() {
	if !f.copying.Swap(true) {
		f.nudge()
	}
}

// readDirect returns a SELECT of the bases' rows and the stream's.
func (f *Fold) readDirect(ctx context.Context, loans *duck.Loans, in Inputs, bases []part, wanted Wanted) (string, error) {
	stream := in.Streams[0]
	ids := stream.Live(stream.IDs())
	live, few := ids.Len(), f.keeper.tuning.StoreRows
	if wanted.Prune != nil {
		ids = wanted.Prune(stream, LogBounds(f.Plan.OnStream(wanted.Bounds)))
	}
	needsIndex := (len(wanted.Keys.Columns) > 0 || wanted.During.Len() > 0) && ids.Len() > few
	if f.scanned.Add(ids.Len()) > scansPerCopy*live+few || needsIndex || wanted.Standing {
		f.startCopying()
	}
	rows, err := f.keeper.log.Scan(ctx, loans, stream, ids)
	if rows = fmt.Sprintf("FROM (%s) WHERE %s", f.Plan.SQL(rows), plan.Where(wanted.Bounds)); err != nil || len(bases) == 0 {
		return rows, err
	}
	expired, err := f.readFiles(ctx, loans, bases, wanted.Bounds)
	return expired + " UNION ALL " + rows, err
}
