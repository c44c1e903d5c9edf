package model

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/model/learn"
	"github.com/freshetdb/freshet/internal/room"
	"github.com/freshetdb/freshet/internal/span"
)

// model is safe for concurrent use.
type model struct {
	*Manager
	*definition
	*marker
	streamID int64
	duty     *cluster.Duty
	gone     atomic.Bool
	// trouble is why the duty last failed, if it did.
	trouble atomic.Pointer[error]
	// size is that of the newest state, even once it is evicted for want of memory.
	size, readAt atomic.Int64
	evicted      atomic.Bool

	// learning is held to go on from the newest state, so that no row is learned twice.
	learning *semaphore.Weighted
	mu       sync.Mutex
	// recent has the newest state last, after some that queries which began before it may want.
	recent []*state
}

// state is immutable.
type state struct {
	*learn.Model
	mark
}

const (
	mostRecent = 4
	// longestStep bounds the rows that are learned without a pause, for which files are held.
	longestStep = 1 << 20
)

// stream returns nil if it was dropped.
func (m *model) stream() *eventlog.Stream { return m.log.Visible().Stream(m.streamID) }

// nearest returns the furthest state that agrees with a stream, among those in memory and one more that may be nil.
func (m *model) nearest(stream *eventlog.Stream, best *state) *state {
	m.mu.Lock()
	recent := slices.Clone(m.recent)
	m.mu.Unlock()
	for _, s := range slices.Backward(recent) {
		if (best == nil || s.End > best.End) && m.agrees(s.mark, stream) {
			best = s
		}
	}
	return best
}

// leads reports whether a state with some mark would be the newest.
func (m *model) leads(k mark) bool {
	now := m.stream()
	if now == nil || !m.agrees(k, now) {
		return false
	}
	newest := m.nearest(now, nil)
	return newest == nil || newest.End < k.End
}

// keep takes a state, which may be nil, if it is the newest.
func (m *model) keep(s *state) {
	if s == nil || !m.leads(s.mark) {
		return
	}
	m.mu.Lock()
	older := slices.Clone(m.recent)
	if m.recent = append(m.recent, s); len(m.recent) > mostRecent {
		m.recent = slices.Delete(m.recent, 1, 2)
	}
	m.mu.Unlock()
	m.size.Store(int64(s.Used))
	m.evicted.Store(false)
	if m.makeRoom(); len(older) > 0 {
		// The mark, and not the state, so that a slow reader keeps no more than mostRecent alive.
		superseded := older[len(older)-1].mark
		m.log.Files.AfterReaders(func() {
			m.forget(func(old *state) bool { return old.mark == superseded && old != m.recent[len(m.recent)-1] })
		})
	}
}

func (m *model) forget(due func(*state) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recent = slices.DeleteFunc(slices.Clone(m.recent), due)
}

// at returns the model of a stream's live rows. The caller holds the stream's files.
func (m *model) at(ctx context.Context, stream *eventlog.Stream) (*state, error) {
	m.readAt.Store(time.Now().UnixNano())
	return m.finish(ctx, stream, nil)
}

// finish is at, from a state that agrees with the stream or is nil.
func (m *model) finish(ctx context.Context, stream *eventlog.Stream, s *state) (_ *state, err error) {
	for err == nil && (s == nil || s.End < stream.End) {
		claim := m.working.Open()
		s, err = m.advance(ctx, claim, stream, s)
		claim.Release()
	}
	return s, err
}

// advance goes some of the way, from a state that may be nil or from a better one. Its steps shorten as the end comes near,
// which is where checkpoints are worth most.
func (m *model) advance(ctx context.Context, claim *room.Claim, stream *eventlog.Stream, from *state) (_ *state, err error) {
	if known := m.nearest(stream, from); known != nil && known.End == stream.End {
		return known, nil
	}
	if m.leads(m.markOf(stream, stream.End)) {
		if err := m.learning.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer m.learning.Release(1)
		if known := m.nearest(stream, from); known != nil && known.End == stream.End {
			return known, nil
		}
	}
	// Before a state is picked up, so that those who wait hold none.
	if err := claim.Await(ctx, codingCopies*m.size.Load()); err != nil {
		return nil, err
	}
	if from = m.nearest(stream, from); from == nil || stream.End-from.End > m.tuning.CheckpointRows {
		if from, err = m.restore(ctx, claim, stream, from); err != nil {
			return nil, err
		}
	}
	if left := stream.End - from.End; left > 0 {
		end := from.End + min(left, max(left/2, m.tuning.CheckpointRows), longestStep)
		next := &state{from.Fork(), m.markOf(stream, end)}
		if err := m.teach(ctx, claim, next.Model, stream, stream.Live(span.Range{From: from.End, To: end})); err != nil {
			return nil, err
		}
		from = next
	}
	m.keep(from)
	return from, nil
}
