package live

import (
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/freshetdb/freshet/internal/cores"
)

// A feed whose run takes slowRun counts as slow for the next slowFor.
const slowRun, slowFor = time.Second, time.Minute

// lanes bound the feeds at work. New and slow ones wait apart, so that no number of them stops the quick.
type lanes struct{ fresh, slow, quick *semaphore.Weighted }

func newLanes(most int) lanes {
	width := int64(min(4*cores.Count(), most))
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
