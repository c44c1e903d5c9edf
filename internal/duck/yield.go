package duck

import (
	"context"
	"time"

	"github.com/freshetdb/freshet/internal/cores"
)

// Each caller works on its own query, so a hundred greedy ones would be a hundred threads beside the one that takes
// a write. Queries that yield take turns instead, once they have run for a while.
const (
	yieldAfter = 50 * time.Millisecond
	// longestYield keeps a query going while those with the turns are stuck in one long step.
	longestYield = time.Second
)

var turns = make(chan struct{}, cores.Count())

type yieldKey struct{}

// Yielding marks a user's query, which may be slowed so that writes, folds and quick queries are not.
func Yielding(ctx context.Context) context.Context {
	return context.WithValue(ctx, yieldKey{}, time.Now().Add(yieldAfter))
}

// pace spaces the steps of one query.
type pace struct {
	ctx context.Context
	// from is zero if the query never yields.
	from time.Time
}

func paceOf(ctx context.Context) pace {
	from, _ := ctx.Value(yieldKey{}).(time.Time)
	return pace{ctx, from}
}

func inTurn[T any](p pace, step func() T) T {
	if !p.from.IsZero() && time.Now().After(p.from) {
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
		case <-time.After(longestYield):
		case <-p.ctx.Done():
		}
	}
	return step()
}
