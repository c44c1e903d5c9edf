package live

import (
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"
)

// A feed whose run takes slowRun counts as slow for the next slowFor.
const slowRun, slowFor = time.Second, time.Minute

// lanes bound the feeds at work. New and slow ones wait apart, so that no number of them stops the quick.
type lanes struct{ fresh, slow, quick *semaphore.Weighted }

func newLanes(most int) lanes {
	width := int64(min(4*runtime.GOMAXPROCS(0), most))
	return lanes{semaphore.NewWeighted(width), semaphore.NewWeighted(width), semaphore.NewWeighted(width)}
}

func (l lanes) of(f *feed) *semaphore.Weighted {
	switch {
	case f.moment == nil:
		return l.fresh
	case time.Since(f.slowAt) < slowFor:
		return l.slow
	default:
		return l.quick
	}
}
