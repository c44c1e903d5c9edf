package sink

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/connector"
	"github.com/freshetdb/freshet/internal/live"
	"github.com/freshetdb/freshet/internal/retry"
)

const (
	// glance is how often a sink that waits looks up, for a PURGE or for commits that change nothing of its result.
	glance = 50 * time.Millisecond
	// recheckEvery is how often one with nothing to do looks for a changed definition.
	recheckEvery = time.Second
)

// pump is one run of a sink, under one plan. After an error its progress may be ahead of the catalog's, so it ends.
type pump struct {
	*Driver
	*plan
	progress
	status *connector.Status
	// shown is Reached, for other goroutines.
	shown *atomic.Int64
	// owed says that the other side has had something that the catalog does not know of.
	owed bool
}

func (p *pump) measureLag() {
	shown, log := new(atomic.Int64), p.Log
	shown.Store(p.Reached)
	p.shown = shown
	p.status.MeasureLag(func() int64 { return max(log.Visible().Head.Commit-shown.Load(), 0) })
}

func (p *pump) count(rows int) {
	p.Rows, p.owed = p.Rows+int64(rows), true
	p.status.Rows.Store(p.Rows)
}

// store adds the progress to a change, and makes it even if the sink is being stopped.
func (p *pump) store(ctx context.Context, change catalog.Change) error {
	change.Records, p.owed = append(change.Records, p.record(p.sink), p.sink.RowsRecord(p.Rows)), false
	return p.Log.Catalog.Apply(context.WithoutCancel(ctx), &change)
}

// storeOwed keeps a sink that is stopped between two deliveries from repeating the first.
func (p *pump) storeOwed(ctx context.Context) error {
	if !p.owed {
		return nil
	}
	return p.store(ctx, catalog.Change{})
}

// isAwaited reports whether a PURGE waits for the sink to settle at a commit that is no later than one.
func (p *pump) isAwaited(commit int64) bool {
	awaited := p.awaitedAt(p.sink)
	return p.Settled < awaited && awaited <= commit
}

// finishRound notes that the result as of a commit has been delivered. If that took nothing, it spares the catalog.
func (p *pump) finishRound(ctx context.Context, commit int64) (err error) {
	awaited := p.isAwaited(commit)
	p.Reached = commit
	switch {
	case p.Ledger.isBloated() || awaited && p.Ledger.Removed > 0:
		p.Settled = commit
		err = p.rewriteLedger(ctx)
	case p.owed || awaited:
		if p.Ledger.Removed == 0 {
			p.Settled = commit
		}
		err = p.store(ctx, catalog.Change{})
	}
	if err == nil {
		p.status.Working()
		p.shown.Store(commit)
	}
	return err
}

// rest lets changes gather until a time, so that they make one delivery.
func (p *pump) rest(ctx context.Context, until time.Time) {
	for time.Now().Before(until) && !p.isAwaited(p.Log.Visible().Head.Commit) && retry.Sleep(ctx, min(time.Until(until), glance)) {
	}
}

// followLog hands over the stretches of a replayable query, and then the end of each round, until something fails.
func (p *pump) followLog(ctx context.Context, tail *live.Tail, take func(context.Context, live.Stretch) error, end func(context.Context) error) error {
	for ctx.Err() == nil {
		began, moved := time.Now(), false
		for more := true; more; {
			var stretch live.Stretch
			var err error
			if stretch, more, err = tail.Next(ctx, *p.Mark); err != nil {
				return errors.Join(err, p.storeOwed(ctx))
			}
			if stretch.Missed > 0 {
				p.Log.Logger.Error("rows expired before a sink had delivered them", "sink", p.sink.Name, "rows", stretch.Missed)
			}
			if p.Mark, moved = &stretch.Mark, moved || more; more {
				err = take(ctx, stretch)
			} else {
				err = end(ctx)
			}
			if err != nil {
				return err
			}
		}
		p.owed = p.owed || moved
		if err := p.finishRound(ctx, p.Mark.Commit); err != nil {
			return err
		}
		pause := p.every
		if !moved {
			pause = min(pause, glance)
		}
		p.rest(ctx, began.Add(pause))
		p.awaitCommit(ctx)
	}
	return ctx.Err()
}

func (p *pump) awaitCommit(ctx context.Context) {
	if snapshot := p.Log.Visible(); snapshot.Head.Commit <= p.Reached && !p.isAwaited(p.Reached) {
		select {
		case <-snapshot.Outdated():
		case <-time.After(recheckEvery):
		case <-ctx.Done():
		}
	}
}

// followResult hands over the snapshot of any other query, and then its changes, until something fails.
func (p *pump) followResult(ctx context.Context, take func(context.Context, live.Event) error) error {
	subscription, snapshot, err := p.subscribe(ctx, p.plan)
	if err != nil {
		return err
	}
	defer subscription.Close()
	for event := &snapshot; ; {
		began := time.Now()
		if event != nil {
			err = take(ctx, *event)
		}
		if err == nil {
			err = p.finishRound(ctx, subscription.Position())
		}
		if err != nil {
			return err
		}
		if event != nil && len(event.Added)+len(event.Removed) > 0 {
			p.rest(ctx, began.Add(p.every))
		}
		if event, err = subscription.NextWithin(ctx, glance); err != nil {
			return err
		}
		if event != nil && event.Snapshot { // of a query that may now have other columns, or be replayable
			return live.ErrRedefined
		}
	}
}
