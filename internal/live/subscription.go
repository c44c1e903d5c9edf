package live

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
)

// Request asks for a query's changes.
type Request struct {
	SQL string
	// Snapshot says that the subscriber keeps a copy of the result, and so wants it first.
	Snapshot bool
	// Resume says that the subscriber has all that came up to the commit After. It gets the rest or, failing that, a snapshot.
	Resume bool
	After  int64
}

// Event is a snapshot, whose rows are in Added and replace all before, or else a change. A row is a JSON array.
// Events may share their rows, which must not be changed.
type Event struct {
	Commit         int64
	Snapshot       bool
	Columns        []duck.Column
	Added, Removed []string
}

// Subscription is for one goroutine, but for Evaluated.
type Subscription struct {
	hub     *Hub
	request Request
	// alone says that the query runs as it was written, since the common one failed.
	alone bool
	seat  atomic.Pointer[seat]
	// previous is the latest seat before it that knew how far the subscriber had come.
	previous *seat
	// start is the commit that the first event follows, and sent that of the latest.
	start, sent int64
	// opensWithSnapshot says that the first event is one.
	opensWithSnapshot bool
	closed            bool
	unpark            *time.Timer
}

// Subscribe returns once the query has been run. Error positions are in the request's SQL.
func (h *Hub) Subscribe(ctx context.Context, request Request) (*Subscription, error) {
	if s := h.unpark(request); s != nil {
		return s, nil
	}
	if h.open.Add(1) > mostSubscriptions {
		h.open.Add(-1)
		return nil, fault.New(fault.Busy, "%d subscriptions are open already", mostSubscriptions)
	}
	s := &Subscription{hub: h, request: request}
	err := s.attach(ctx, nil)
	if err == nil {
		err = s.awaitSeat(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// awaitSeat returns when changes are being kept for the subscription, or there is one to take.
func (s *Subscription) awaitSeat(ctx context.Context) error {
	for {
		place := s.seat.Load()
		place.mu.Lock()
		begun, dropped := place.seated || place.snapshot != nil || place.pending != nil, place.dropped
		s.start, s.sent, s.opensWithSnapshot = place.start, place.start, place.snapshot != nil
		place.mu.Unlock()
		if begun {
			return nil
		}
		if err := s.await(ctx, dropped); err != nil {
			return err
		}
	}
}

// await waits for news, or finds another seat if the last was dropped for a reason that lets it.
func (s *Subscription) await(ctx context.Context, dropped error) error {
	place := s.seat.Load()
	switch {
	case dropped == nil:
		select {
		case <-place.ready:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	case errors.Is(dropped, errStale), errors.Is(dropped, errBehind):
	case len(place.bounds) > 0 && !fault.Is(dropped, fault.TooLarge) && !fault.Is(dropped, fault.Busy) && !fault.Is(dropped, fault.Unavailable):
		s.alone = true // the rows that failed may be none of its own
	default:
		return dropped
	}
	return s.attach(ctx, place)
}

// Next waits for an event. If ctx ends the subscription can go on; any other error ends it.
func (s *Subscription) Next(ctx context.Context) (Event, error) {
	for {
		event, dropped := s.seat.Load().take()
		if event != nil {
			s.sent = event.Commit
			return *event, nil
		}
		if err := s.await(ctx, dropped); err != nil {
			return Event{}, cmp.Or(ctx.Err(), err)
		}
	}
}

// NextWithin is Next, but returns nil if no event comes in time. Unlike a deadline, that interrupts no query.
func (s *Subscription) NextWithin(ctx context.Context, patience time.Duration) (*Event, error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		event, dropped := s.seat.Load().take()
		if event != nil {
			s.sent = event.Commit
			return event, nil
		}
		if dropped == nil && s.await(waiting, nil) != nil {
			return nil, ctx.Err()
		}
		if dropped != nil {
			if err := s.await(ctx, dropped); err != nil {
				return nil, cmp.Or(ctx.Err(), err)
			}
		}
	}
}

// attach takes a seat, after an old one if that is not nil. If it fails, the old one stays.
func (s *Subscription) attach(ctx context.Context, old *seat) error {
	return s.hub.work(ctx, func(ctx context.Context) error {
		place, err := s.findSeat(ctx)
		if err != nil {
			return err
		}
		if old != nil && old.hasBegun() {
			s.previous = old
		}
		place.keepsCopy, place.wantsSnapshot = s.request.Snapshot, s.request.Snapshot || s.request.Resume || s.previous != nil
		if place.feed.standing.Linear {
			err = s.prepareLinear(ctx, place)
		}
		if ctx.Err() != nil {
			place.feed.leave(place)
			return ctx.Err()
		}
		if err != nil {
			place.drop(place.feed.explain(err))
		} else {
			place.feed.join(place)
		}
		if s.seat.Store(place); old != nil {
			old.feed.leave(old)
		}
		return nil
	})
}

func (s *Subscription) findSeat(ctx context.Context) (*seat, error) {
	// The tree is not kept, since it is larger than all else that a subscription holds.
	query, err := s.hub.parse(ctx, s.request.SQL)
	if err != nil {
		return nil, err
	}
	place := &seat{ready: make(chan struct{}, 1)}
	if common, bounds := s.hub.runner.Lift(query); len(bounds) > 0 && !s.alone {
		if place.feed, err = s.hub.feedOf(ctx, common, bounds); err == nil {
			if place.bounds, place.constants = bounds, place.feed.standing.SortKeys(ctx, bounds); place.constants != nil {
				return place, nil
			}
			place.feed.leave(&seat{})
		}
	}
	place.bounds = nil
	place.feed, err = s.hub.feedOf(ctx, query, nil)
	return place, err
}

// prepareLinear does in the subscriber's own goroutine what could hold up a feed: a snapshot, or catching up.
func (s *Subscription) prepareLinear(ctx context.Context, place *seat) error {
	leave, err := s.hub.alone.Enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	reading := s.hub.runner.Begin()
	defer reading.Close()
	if err := place.feed.checkCurrent(reading.Objects); err != nil {
		return err
	}
	now, err := reading.Moment(place.feed.standing)
	if err != nil {
		return err
	}
	// A copy can go on only if it was made by the same definitions, and holds no row that has been erased.
	whole := false
	switch old := s.previous; {
	case old != nil:
		place.commit, place.erased = old.reached(), old.erased
		whole = old.feed.standing.Linear && old.feed.standing.Current(reading.Objects) && old.erased == now.Erased()
	case s.request.Resume && s.request.After <= now.Commit:
		place.commit, whole = s.request.After, s.request.After > reading.Objects.Since && now.Erased() == 0
	default:
		place.commit = now.Commit
	}
	if place.start = place.commit; place.keepsCopy && !whole {
		return place.takeSnapshot(ctx, reading, now)
	}
	place.placed = true
	return place.catchUp(ctx, reading, now)
}

// Start returns the commit that the first event follows, unless that is a snapshot.
func (s *Subscription) Start() int64 { return s.start }

// Position returns a commit up to which Next has returned every change. It rises with commits that change nothing too.
func (s *Subscription) Position() int64 {
	place := s.seat.Load()
	reached := place.feed.commit.Load()
	place.mu.Lock()
	defer place.mu.Unlock()
	if place.seated && place.dropped == nil && place.snapshot == nil && place.pending == nil {
		return max(reached, s.sent)
	}
	return s.sent
}

// OpensWithSnapshot reports whether the first event is a snapshot.
func (s *Subscription) OpensWithSnapshot() bool { return s.opensWithSnapshot }

// Evaluated returns when the result was last known to be current.
func (s *Subscription) Evaluated() time.Time {
	if at := s.seat.Load().feed.evaluated.Load(); at != 0 {
		return time.UnixMicro(at)
	}
	return time.Time{}
}

// Close ends the subscription.
func (s *Subscription) Close() {
	if s.closed {
		return
	}
	s.closed = true
	s.hub.open.Add(-1)
	if place := s.seat.Load(); place != nil {
		place.feed.leave(place)
	}
}
