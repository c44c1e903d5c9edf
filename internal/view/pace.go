package view

import "time"

const (
	// beingRead is how long after a read a view is kept ready for the next.
	beingRead = 2 * time.Second
	// keenlyRead is how close reads must be for the next to be expected before a large write could be folded.
	keenlyRead = 100 * time.Millisecond
	// Between reads that are further apart, a flood of writes is folded every foldEvery, since a fold has a cost however
	// small it is. It is folded sooner if a read would otherwise be left more than quickFold of work.
	foldEvery, quickFold = 150 * time.Millisecond, 150 * time.Millisecond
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
