package view

import (
	"context"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
)

// patience is how long a write waits for folding to catch up before it is refused.
const patience = time.Second

// Admit holds a write back while its stream's views are losing ground, and refuses it if they go on so.
func (k *Keeper) Admit(ctx context.Context, stream *eventlog.Stream) error {
	const step = 10 * time.Millisecond
	for waited := time.Duration(0); k.most(stream, (*Fold).groundLost) > k.tuning.LagRows; waited += step {
		if waited >= patience {
			return fault.New(fault.Busy, "writes to %s are coming faster than its views can fold them", stream.Name).
				WithHint("retry shortly")
		}
		select {
		case <-time.After(step):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Unfolded is the most rows that any fold of a stream has yet to take.
func (k *Keeper) Unfolded(stream *eventlog.Stream) int64 { return k.most(stream, (*Fold).lag) }

func (k *Keeper) most(stream *eventlog.Stream, measure func(*Fold, *eventlog.Snapshot) int64) (most int64) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, f := range k.folds {
		if slices.Contains(f.streamIDs, stream.ID) {
			most = max(most, measure(f, k.log.Snapshot()))
		}
	}
	return most
}

// groundLost is how much further behind the fold is than at its best. So the history that a backfill or a
// restart has to take holds up no write, and nor does what came while the fold was failing or waiting for Spark.
func (f *Fold) groundLost(snapshot *eventlog.Snapshot) int64 {
	lag := f.lag(snapshot)
	if lag < f.leastLag || f.latestTrouble() != nil || f.jobs.Load() > 0 {
		f.leastLag = lag
	}
	return lag - f.leastLag
}
