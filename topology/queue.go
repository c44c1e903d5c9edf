package topology

import (
	"context"
	"sync"
)

// queue is a bounded channel whose one reader takes all that waits at once, so that a busy one pays little for each item.
type queue[T any] struct {
	mu              sync.Mutex
	filled, drained sync.Cond
	items           []T
	limit           int
	closed          bool
}

// newQueue returns a queue that drops its items, and blocks no one, once ctx ends.
func newQueue[T any](ctx context.Context, limit int) *queue[T] {
	q := &queue[T]{limit: limit}
	q.filled.L, q.drained.L = &q.mu, &q.mu
	context.AfterFunc(ctx, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		q.closed, q.items = true, nil
		q.filled.Broadcast()
		q.drained.Broadcast()
	})
	return q
}

func (q *queue[T]) put(item T) {
	q.mu.Lock()
	for len(q.items) >= q.limit {
		q.drained.Wait()
	}
	if !q.closed {
		q.items = append(q.items, item)
	}
	first := len(q.items) == 1
	q.mu.Unlock()
	if first {
		q.filled.Signal()
	}
}

// take waits for items, and returns none once the queue is closed. It uses again the memory of those that it gave before.
func (q *queue[T]) take(spent []T) []T {
	clear(spent)
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.items) == 0 && !q.closed {
		q.filled.Wait()
	}
	items := q.items
	q.items = spent[:0]
	q.drained.Broadcast()
	return items
}
