package cluster

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/freshetdb/freshet/internal/fault"
)

// queue lets callers ask the catalog one at a time. When one has waited for it in vain, those behind fail too, and do not each wait as long again.
type queue struct {
	front   *semaphore.Weighted
	silence atomic.Pointer[error]
}

func newQueue() *queue { return &queue{front: semaphore.NewWeighted(1)} }

func (q *queue) enter(ctx context.Context) error {
	before := q.silence.Load()
	if err := q.front.Acquire(ctx, 1); err != nil {
		return err
	}
	if since := q.silence.Load(); since != before {
		q.leave()
		return *since
	}
	return nil
}

func (q *queue) leave() { q.front.Release(1) }

// ask is for the caller at the front. It repeats a quick failure once, which hides a connection that died while it was idle.
func (q *queue) ask(ctx context.Context, attempt func() error) (err error) {
	for range 2 {
		began := time.Now()
		if err = attempt(); !fault.Is(err, fault.Unavailable) || ctx.Err() != nil {
			break
		}
		if time.Since(began) > time.Second {
			q.silence.Store(new(err))
			break
		}
	}
	return err
}
