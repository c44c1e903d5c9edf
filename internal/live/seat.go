package live

import (
	"sync"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/plan"
)

// backlogBytes is how much of a linear query's changes waits for a subscriber. Past it, they wait in the log.
const backlogBytes = 4 << 20

// seat is a subscription's place in one feed, where its changes wait.
type seat struct {
	feed      *feed
	bounds    []plan.Bound
	constants []string
	// wantsSnapshot asks a feed that keeps results for one. keepsCopy says that the subscriber has had one, or will.
	wantsSnapshot, keepsCopy bool
	ready                    chan struct{}

	// These belong to the feed's goroutine.
	member *member
	left   bool

	mu sync.Mutex
	// snapshot comes before pending, which leads up to commit.
	snapshot, pending *parcel
	commit            int64
	// snapshotAt is the snapshot's commit, and ownsPending says that no other seat holds that.
	snapshotAt  int64
	ownsPending bool
	// sending was taken last, and so may not have been sent yet.
	sending *parcel
	// vacated says that nothing more is to be kept for it.
	vacated bool
	// erased is the query.Moment's count when the subscriber's copy was whole.
	erased int64
	// seated says that the feed has taken it in, at the commit start, into a member born at a commit.
	seated bool
	start  int64
	born   *atomic.Int64
	// placed says that commit is set, though the feed may not have taken it in.
	placed bool
	// dropped says why nothing more will come.
	dropped error
}

func (s *seat) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	signal(s.ready)
}

func (s *seat) drop(why error) {
	s.update(func() {
		if s.dropped == nil {
			s.dropped = why
		}
	})
}

// push adds a change, which may be nil, and returns how much is waiting.
func (s *seat) push(commit int64, change *parcel) (bytes int) {
	s.update(func() {
		if s.commit = commit; change != nil && !change.change.isEmpty() && !s.vacated {
			s.queue(change)
		}
		if s.pending != nil {
			bytes = s.pending.change.bytes
		}
	})
	return bytes
}

func (s *seat) queue(change *parcel) {
	if s.pending == nil {
		s.pending, s.ownsPending = change.hold(), false
		return
	}
	if shared := s.pending; !s.ownsPending {
		s.pending, s.ownsPending = shared.hub.parcelOf(&diff{}).hold(), true
		s.pending.change.merge(&shared.change)
		shared.letGo()
	}
	s.pending.change.merge(&change.change)
	if s.pending.resize(s.pending.change.weight()); s.pending.change.isEmpty() {
		empty(&s.pending)
	}
}

func empty(place **parcel) {
	(*place).letGo()
	*place = nil
}

// vacate lets go of all that waits for a subscriber who has left.
func (s *seat) vacate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vacated = true
	empty(&s.snapshot)
	empty(&s.pending)
	empty(&s.sending)
}

func (s *seat) holds() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.snapshot.bytes() + s.pending.bytes() + s.sending.bytes()
}

func (s *seat) backlog() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pending.bytes()
}

func (s *seat) reached() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.commit
}

func (s *seat) hasBegun() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seated || s.placed
}

// take returns the next event, or else why there will be none, or neither.
func (s *seat) take() (*Event, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	empty(&s.sending)
	commit, isSnapshot := s.commit, s.snapshot != nil
	switch {
	case isSnapshot:
		s.sending, s.snapshot, commit = s.snapshot, nil, s.snapshotAt
	case s.pending != nil:
		s.sending, s.pending = s.pending, nil
	default:
		return nil, s.dropped
	}
	event := &Event{Commit: commit, Snapshot: isSnapshot, Columns: s.feed.standing.Columns}
	event.Added, event.Removed = s.sending.rows()
	return event, nil
}
