package view

import (
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/eventlog"
)

// mostDelay is what folding may add to a write.
const mostDelay = 200 * time.Millisecond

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
		if done := f.prepare(snapshot); done != nil {
			pending = append(pending, done)
		}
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

// preparation is the folding that a write has asked for.
type preparation struct {
	end  int64
	done chan struct{}
}

func (p *preparation) running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// prepare returns what the write should wait for, if anything. A few rows are taken only once for each read, as a fold
// has a cost however small it is. Many are folded while the next write comes in, which then waits for them.
func (f *Fold) prepare(snapshot *eventlog.Snapshot) (awaited chan struct{}) {
	lag := f.lag(snapshot)
	if lag == 0 || time.Since(time.UnixMicro(f.lastAsked.Load())) >= beingRead || f.latestTrouble() != nil {
		return nil
	}
	end, earlier := f.end(snapshot), f.preparation.Load()
	fresh, busy := lag-f.inHand.Load(), earlier != nil && earlier.running()
	if busy {
		fresh = min(fresh, end-earlier.end)
	}
	many := fresh >= f.keeper.tuning.EagerRows
	if justRead := f.justRead.Swap(false); !many && (busy || !justRead) || f.isResting() && fresh < f.eagerRows() {
		return nil
	}
	own := &preparation{end: end, done: make(chan struct{})}
	if !f.preparation.CompareAndSwap(earlier, own) {
		return nil
	}
	f.keeper.workers.Go(func() {
		defer close(own.done)
		if busy {
			<-earlier.done
		}
		_, _ = f.buildStep(f.running, end) // a failure shows in the background's next attempt
	})
	switch {
	case !many || f.isKeenlyRead():
		return own.done
	case busy:
		return earlier.done
	default:
		return nil
	}
}
