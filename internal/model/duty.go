package model

import (
	"context"
	"errors"
	"time"

	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/retry"
)

const (
	// learnEvery lets each round take many small writes.
	learnEvery = 250 * time.Millisecond
	// checkpointEvery is how long a few rows go without one.
	checkpointEvery = 30 * time.Second
	// restFactor is how many times as long as a checkpoint took the next one waits, which leaves the catalog to writes.
	restFactor = 20
)

// follower is what the duty remembers between rounds.
type follower struct {
	*model
	// seen is the stream as of the last round that left nothing to do.
	seen *eventlog.Stream
	// stored is the mark of the furthest checkpoint, once it is known.
	stored           *mark
	storedAt, rested time.Time
}

// follow is the model's duty.
func (m *model) follow(ctx context.Context) {
	f := &follower{model: m, storedAt: time.Now()}
	defer m.trouble.Store(nil)
	for pause := (retry.Backoff{Most: checkpointEvery}); ctx.Err() == nil; {
		behind, err := f.round(ctx)
		if err != nil && ctx.Err() == nil && !errors.Is(err, errOutdated) {
			if m.trouble.Swap(&err) == nil {
				m.log.Logger.Warn("a model cannot learn or store its state, and will try again", "model", m.Name, "error", err)
			}
			pause.Wait(ctx)
			continue
		}
		m.trouble.Store(nil)
		if pause.Reset(); !behind {
			retry.Sleep(ctx, learnEvery)
		}
	}
}

func (f *follower) round(ctx context.Context) (behind bool, err error) {
	stream := f.stream()
	// A state that would be evicted again is worth working out only to store it.
	if stream == nil || stream == f.seen || f.evicted.Load() && f.stored != nil && f.agrees(*f.stored, stream) && !f.isDue(stream.End) {
		return false, nil
	}
	// All at once, since to wait while learning would hold up the model's reads.
	claim := f.background.Open()
	defer claim.Release()
	if err := claim.Await(ctx, codingCopies*f.likelySize(stream)); err != nil {
		return false, err
	}
	release := f.log.Files.Hold()
	if stream = f.stream(); stream == nil {
		release()
		return false, nil
	}
	s, err := f.advance(ctx, claim, stream, nil)
	if release(); err != nil {
		return false, err
	}
	if f.stored == nil || !f.agrees(*f.stored, stream) {
		if err := f.findStored(ctx, stream); err != nil {
			return false, err
		}
	}
	if f.isDue(s.End) {
		if err = claim.Await(ctx, codingCopies*int64(s.Used)); err == nil {
			err = f.save(ctx, s)
		}
	} else if s.End <= f.stored.End && s.End == stream.End {
		f.seen = stream
	}
	return s.End < stream.End, err
}

// isDue reports whether a state that reaches so far is worth a checkpoint now.
func (f *follower) isDue(end int64) bool {
	rows := end - f.stored.End
	return rows > 0 && time.Now().After(f.rested) && (rows >= f.tuning.CheckpointRows || time.Since(f.storedAt) >= checkpointEvery)
}

func (f *follower) findStored(ctx context.Context, stream *eventlog.Stream) error {
	if err := f.thin(ctx); err != nil {
		return err
	}
	all, err := f.checkpoints(ctx)
	if err != nil {
		return err
	}
	f.stored = new(f.markOf(stream, stream.Expired))
	for _, c := range all {
		if f.isUsable(c, stream) {
			f.stored = &c.mark
		}
	}
	return nil
}

func (f *follower) save(ctx context.Context, s *state) error {
	began := time.Now()
	if err := f.store(ctx, s, false); err != nil {
		f.stored = nil // so that what is left of it is dropped
		return err
	}
	f.stored, f.storedAt, f.rested = &s.mark, time.Now(), time.Now().Add(restFactor*time.Since(began))
	return f.thin(ctx)
}

// checkpoint learns first, so that it holds the lock only to store.
func (m *model) checkpoint(ctx context.Context, defining *cluster.Mutex) error {
	release := m.log.Files.Hold()
	stream := m.stream()
	if stream == nil {
		release()
		return nil
	}
	s, err := m.at(ctx, stream)
	if release(); err != nil {
		return err
	}
	return defining.Do(ctx, func(ctx context.Context) error {
		ctx, resume, err := m.duty.Halt(ctx)
		if err != nil {
			return err
		}
		defer resume()
		f := &follower{model: m}
		if err := f.findStored(ctx, stream); err != nil || f.stored.End >= s.End {
			return err
		}
		return f.save(ctx, s)
	})
}
