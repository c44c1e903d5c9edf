package view

import (
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/eventlog"
)

const (
	// beingRead is how long after a read a view is kept ready for the next.
	beingRead = 2 * time.Second
	// mostDelay is what that may add to a write.
	mostDelay = 100 * time.Millisecond
)

func (f *Fold) readWithin(period time.Duration) bool {
	return time.Since(time.UnixMicro(f.lastRead.Load())) < period
}

func (f *Fold) eagerRows() int64 {
	if f.readWithin(beingRead) {
		return f.keeper.tuning.EagerRows
	}
	return f.keeper.stripeRows()
}

// stripeRows is how many rows are folded at a time for a view that nobody reads.
func (k *Keeper) stripeRows() int64 { return 16 * k.tuning.EagerRows }

// Prepare folds a stream's newest rows for the views that are being read, so that their readers need not.
// A write waits for it, so it gives up soon; the folding goes on.
func (k *Keeper) Prepare(streamID int64) {
	snapshot := k.log.Snapshot()
	var pending []chan struct{}
	for _, f := range k.list() {
		if !slices.Contains(f.streamIDs, streamID) {
			continue
		}
		if f.isShared() && f.endsStripe(snapshot, streamID) {
			f.stripeDue.Store(true)
			f.nudge()
		}
		if !f.wantsPreparing(snapshot) || f.preparing.Swap(true) {
			continue
		}
		done := make(chan struct{})
		pending = append(pending, done)
		k.workers.Go(func() {
			defer close(done)
			defer f.preparing.Store(false)
			_, _ = f.buildStep(f.running, f.end(snapshot)) // a failure shows in the background's next attempt
		})
	}
	if len(pending) == 0 {
		return
	}
	giveUp := time.After(mostDelay)
	for _, done := range pending {
		select {
		case <-done:
		case <-giveUp:
			return
		}
	}
}

// endsStripe reports whether a stream's newest run of rows passes a multiple of a stripe's length. So one node takes
// a stripe for all the stream's views, and the segments are fetched once.
func (f *Fold) endsStripe(snapshot *eventlog.Snapshot, streamID int64) bool {
	stream, end, rows := snapshot.Stream(streamID), f.end(snapshot), f.keeper.stripeRows()
	return stream != nil && f.lag(snapshot) >= rows/2 && end/rows != (end-stream.LastRun())/rows
}

// wantsPreparing takes a few rows only once for each read, as a fold has a cost however small it is.
func (f *Fold) wantsPreparing(snapshot *eventlog.Snapshot) bool {
	lag := f.lag(snapshot)
	return lag > 0 && time.Since(time.UnixMicro(f.lastAsked.Load())) < beingRead && f.latestTrouble() == nil && (f.justRead.Swap(false) || lag >= f.keeper.tuning.EagerRows)
}
