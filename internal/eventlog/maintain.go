package eventlog

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/retry"
	"github.com/freshetdb/freshet/internal/segment"
)

const (
	// keepKeys is how long an idempotency key is remembered.
	keepKeys = 24 * time.Hour
	// keepDropped is how long a dropped stream's files stay.
	keepDropped = 7 * 24 * time.Hour

	tidyEvery   = time.Second
	expireEvery = time.Minute
	// handOverTime lets another node hear that a lease is free, and take it.
	handOverTime = 20 * time.Millisecond
)

// Trouble returns what is known to be wrong with a stream: a damaged segment, or background work that fails.
func (l *Log) Trouble(stream *Stream) error {
	for _, file := range stream.Segments() {
		if l.Files.KnownDamaged(file.File) {
			return fmt.Errorf("the stored file %s is damaged or missing", file.Name)
		}
	}
	return l.latestTrouble()
}

func (l *Log) latestTrouble() error {
	if err := l.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *Log) wakeSealer() {
	if l.Snapshot().InlineBytes() >= l.tuning.SealBytes {
		select {
		case l.sealDue <- struct{}{}:
		default:
		}
	}
}

func (l *Log) maintain(ctx context.Context) {
	tidy, expire := time.NewTicker(tidyEvery), time.NewTicker(expireEvery)
	defer tidy.Stop()
	defer expire.Stop()
	for {
		work, sealDue := l.tidy, l.sealDue
		if l.latestTrouble() != nil {
			sealDue = nil // try again by the clock, not at every commit
		}
		select {
		case <-ctx.Done():
			return
		case <-sealDue:
			work = l.sealIfDue
		case <-tidy.C:
		case <-expire.C:
			work = func(ctx context.Context) error { return l.rewriting.Do(ctx, l.expire) }
		}
		var err error
		if ctx, done, mine := l.Node.Upkeep(ctx); mine {
			err = work(ctx)
			done()
		}
		if err != nil && ctx.Err() == nil && l.latestTrouble() == nil {
			l.Logger.Error("background work on the log failed, and will be tried again", "error", err)
		}
		l.trouble.Store(&err)
	}
}

func (l *Log) sealAll(ctx context.Context) error {
	var errs []error
	snapshot := l.Snapshot()
	for _, stream := range snapshot.streams {
		if l.needsSeal(snapshot, stream) {
			errs = append(errs, l.seal(ctx, stream))
		}
	}
	return errors.Join(errs...)
}

// anyStream spares a cluster the lease when there is nothing to do.
func (l *Log) anyStream(due func(*Snapshot, *Stream) bool) bool {
	snapshot := l.Snapshot()
	for _, stream := range snapshot.streams {
		if due(snapshot, stream) {
			return true
		}
	}
	return false
}

func (l *Log) sealIfDue(ctx context.Context) error {
	if !l.anyStream(l.needsSeal) {
		return nil
	}
	return l.rewriting.Do(ctx, l.sealAll)
}

func (l *Log) isUntidy(snapshot *Snapshot, stream *Stream) bool {
	hasErased := stream.Expired > 0 || len(stream.Purged) > 0
	return l.needsSeal(snapshot, stream) || len(l.nextMerge(snapshot, stream)) > 0 ||
		hasErased && (stream.startsExpired() || slices.ContainsFunc(stream.pieces, stream.overdue))
}

// tidy merges until nothing is due, sealing between merges since writes may be waiting for that.
// Steady writes can keep it going for ever, so between rounds it lets go of l.rewriting.
func (l *Log) tidy(ctx context.Context) error {
	for merged := true; merged && l.anyStream(l.isUntidy); l.letOthersRewrite(ctx) {
		merged = false
		err := l.rewriting.Do(ctx, func(ctx context.Context) error {
			errs := []error{l.sweepErased(ctx), l.sealAll(ctx)}
			snapshot := l.Snapshot()
			for _, stream := range snapshot.streams {
				if window := l.nextMerge(snapshot, stream); len(window) > 0 {
					merged, errs = true, append(errs, l.rewrite(ctx, stream, window, segment.Compact))
				}
			}
			return errors.Join(errs...)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Log) letOthersRewrite(ctx context.Context) {
	if runtime.Gosched(); l.Node != nil {
		retry.Sleep(ctx, handOverTime)
	}
}

// expire forgets old idempotency keys, rejects and states of topologies, and erases the streams that were dropped long ago.
func (l *Log) expire(ctx context.Context) error {
	var unused []string
	err := l.change(ctx, func(next *Snapshot, change *catalog.Change) error {
		change.ExpireKeys = now() - keepKeys.Microseconds()
		for id, stream := range next.streams {
			if stream.droppedAt == 0 || stream.droppedAt > now()-keepDropped.Microseconds() || len(stream.pieces) == 0 {
				continue
			}
			for _, erased := range stream.Segments() {
				unused = append(unused, erased.Name)
			}
			next.edit(id).empty()
			change.EraseStreams = append(change.EraseStreams, id)
		}
		return nil
	})
	if err == nil {
		l.Files.Retire(unused...)
	}
	return errors.Join(err, l.expireRejects(ctx), l.expireParts(ctx))
}
