package live

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/query"
)

var (
	errOverflow = errors.New("the change is too large to hold")
	errCrowded  = errors.New("other subscriptions leave no room for the change")
)

// pushLinear gives each member the rows of the commits since the last moment.
func (f *feed) pushLinear(reading *query.Reading, now *query.Moment) error {
	changes := map[*member]*diff{}
	var wanting []*member
	var bounds []plan.Bound
	if len(f.members) == 1 {
		wanting = slices.Collect(maps.Values(f.members))
		bounds = wanting[0].bounds
	}
	room, work := f.hub.maxBytes, f.hub.newWorkspace()
	defer work.close()
	err := reading.Changes(f.wanted, f.standing, bounds, f.moment, now, func(row query.Row, count int) error {
		if len(f.members) > 1 {
			wanting = f.index.matching(wanting[:0], row)
		}
		if len(wanting) == 0 {
			return nil
		}
		text := row.JSON()
		for _, m := range wanting {
			if changes[m] == nil {
				changes[m] = &diff{}
			}
			changes[m].add(text, count)
		}
		if room -= int64(len(text) + len(wanting)*rowOverhead); room < 0 {
			return errOverflow
		}
		return work.add(f.wanted, len(text)+2*len(wanting)*rowOverhead)
	})
	apart := errors.Is(err, errOverflow) || f.mayBeOneRow(err)
	if apart || now.Erased() != f.moment.Erased() {
		// Each reads its own rows from where all were and comes back, unless erased rows cost it a snapshot.
		for _, m := range f.members {
			for _, s := range slices.Clone(m.seats) {
				if apart || err == nil && s.keepsCopy {
					f.release(s, errBehind)
				}
			}
		}
	}
	if apart {
		return nil
	} else if err != nil {
		return err
	}
	for m, change := range changes {
		f.offer(m, now.Commit, change)
	}
	return nil
}

// admitLinear takes in subscriptions that have caught up, or nearly.
func (f *feed) admitLinear(reading *query.Reading, joining []*seat) {
	for _, s := range joining {
		if err := s.catchUp(f.wanted, reading, f.moment); err != nil {
			s.drop(f.explain(err))
			continue
		}
		f.add(s)
		s.update(func() { s.seated = true })
	}
}

// catchUp reads from the log what a seat has missed. If that is too much for once, it reads some, and says errBehind.
func (s *seat) catchUp(ctx context.Context, reading *query.Reading, now *query.Moment) error {
	standing, hub, from := s.feed.standing, s.feed.hub, s.reached()
	if s.keepsCopy && s.erased != now.Erased() {
		return errBehind
	}
	if from == now.Commit {
		return nil
	}
	before, err := reading.MomentAt(ctx, standing, from)
	for to := now; err == nil; to, err = reading.MomentAt(ctx, standing, from+(to.Commit-from)/2) {
		room := hub.maxBytes
		if to.Commit > from+1 {
			room = min(room, 4*backlogBytes)
		}
		err = s.readChange(ctx, reading, before, to, room)
		switch {
		case (errors.Is(err, errOverflow) || errors.Is(err, errCrowded)) && to.Commit > from+1:
			continue
		case errors.Is(err, errOverflow):
			return hub.tooLarge("one commit's change")
		case errors.Is(err, errCrowded):
			return hub.noRoom()
		case err != nil:
			return err
		case to != now:
			return errBehind
		}
		return nil
	}
	return err
}

// readChange pushes the change between two moments, if it is no larger than some bytes.
func (s *seat) readChange(ctx context.Context, reading *query.Reading, from, to *query.Moment, most int64) error {
	change, work := &diff{}, s.feed.hub.newWorkspace()
	defer work.close()
	err := reading.Changes(ctx, s.feed.standing, s.bounds, from, to, func(row query.Row, count int) error {
		text := row.JSON()
		if change.add(text, count); int64(change.bytes) > most {
			return errOverflow
		}
		return work.add(ctx, len(text)+2*rowOverhead)
	})
	if err != nil {
		return err
	}
	own := s.feed.hub.parcelOf(change)
	if !s.hasRoom(own.size, own.size, roomForAll) {
		return errCrowded
	}
	s.push(to.Commit, own)
	return nil
}

// takeSnapshot reads a linear query's result.
func (s *seat) takeSnapshot(ctx context.Context, reading *query.Reading, now *query.Moment) error {
	hub := s.feed.hub
	snapshot := hub.snapshotOf(nil, 0).hold()
	err := reading.Rows(ctx, s.feed.standing, s.bounds, nil, func(row query.Row) error {
		text := row.JSON()
		snapshot.added = append(snapshot.added, text)
		switch all := snapshot.resize(snapshot.size + int64(len(text)+rowOverhead)); {
		case snapshot.size > hub.maxBytes:
			return hub.tooLarge("the result")
		case hub.crowded(all, snapshot.size, roomForNew):
			return hub.noRoom()
		}
		return nil
	})
	if err != nil {
		snapshot.letGo()
		return err
	}
	s.snapshot, s.snapshotAt, s.commit, s.erased, s.placed = snapshot, now.Commit, now.Commit, now.Erased(), true
	return nil
}
