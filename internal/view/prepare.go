package view

import (
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/eventlog"
)

const (
	// beingRead is how long after a read a view is kept ready for the next.
	beingRead = 2 * time.Second
	// keenlyRead is how close reads must be for the next to be expected before a large write could be folded.
	keenlyRead = 100 * time.Millisecond
	// Between reads that are further apart, a flood of writes is folded every foldEvery, since a fold has a cost however
	// small it is. It is folded sooner if a read would otherwise be left more than quickFold of work.
	foldEvery, quickFold = 125 * time.Millisecond, 80 * time.Millisecond
	// mostDelay is what folding may add to a write.
	mostDelay = 200 * time.Millisecond
)

func (f *Fold) readWithin(period time.Duration) bool {
	return time.Since(time.UnixMicro(f.lastRead.Load())) < period
}

// noteAsked records a read that somebody waits for.
func (f *Fold) noteAsked(at int64) {
	f.askedBefore.Store(f.lastAsked.Swap(at))
	f.justRead.Store(true)
}

func (f *Fold) isKeenlyRead() bool {
	last := time.UnixMicro(f.lastAsked.Load())
	return max(time.Since(last), last.Sub(time.UnixMicro(f.askedBefore.Load()))) < keenlyRead
}

// timeFold notes that a fold of some rows begins, and returns what to call at its end.
func (f *Fold) timeFold(rows int64) (ended func()) {
	began := time.Now()
	f.lastFolded.Store(began.UnixMicro())
	f.inHand.Store(rows)
	return func() {
		f.inHand.Store(0)
		f.quickRows.Store(rows * int64(quickFold) / int64(time.Since(began)+1))
	}
}

// isResting reports whether the next read is far off, and the last fold recent.
func (f *Fold) isResting() bool {
	return !f.isKeenlyRead() && time.Since(time.UnixMicro(f.lastFolded.Load())) < foldEvery
}

// eagerRows is how many unfolded rows are due at once.
func (f *Fold) eagerRows() int64 {
	switch k := f.keeper; {
	case !f.readWithin(beingRead):
		return k.stripeRows()
	case !f.isResting():
		return k.tuning.EagerRows
	default:
		return min(max(f.quickRows.Load(), k.tuning.EagerRows), k.stripeRows())
	}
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
