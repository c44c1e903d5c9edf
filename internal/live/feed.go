package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/query"
)

// pollEvery is how often a query that reads the clock is run, and any other looks for a changed definition.
const pollEvery = time.Second

// feed runs one query for its members. Only its own goroutine touches them.
type feed struct {
	hub      *Hub
	key      string
	standing *query.Standing
	// objects is the latest in which the query's names are known to mean what they did.
	objects   atomic.Pointer[query.Objects]
	evaluated atomic.Int64 // microseconds since 1970
	// commit is that of the moment, up to which every member has been given its changes.
	commit atomic.Int64
	wake   chan struct{}
	// wanted ends when the last user has left, or the hub closes.
	wanted  context.Context
	abandon context.CancelFunc

	// These are guarded by hub.mu. Users counts those that have entered and not left.
	users            int
	joining, leaving []*seat
	ended            error

	moment  *query.Moment
	slowAt  time.Time
	members map[string]*member
	index   *index
	// holders has the members that have delivered a row with a key.
	holders map[string][]*member
}

// member is the subscriptions that have the same constants.
type member struct {
	bounds    []plan.Bound
	constants []string
	seats     []*seat
	// born is the commit of its first result, or the latest at which it has had two.
	born atomic.Int64
	// settled says that somebody has had that result.
	settled bool
	// rows holds that result as it stands, by key, and bytes is its size.
	rows  map[string][]held
	bytes int64
}

func (m *member) weight() int64 { return m.bytes + int64(len(m.rows))*keyOverhead }

type held struct {
	row string
	at  int64
}

// The reasons for which a feed lets go of a subscription that can go on.
var (
	errStale  = errors.New("the query must be planned again")
	errBehind = errors.New("the subscriber must catch up from the log")
)

func newFeed(h *Hub, key string, standing *query.Standing, ops []string) *feed {
	wanted, abandon := context.WithCancel(context.Background())
	return &feed{
		hub: h, key: key, standing: standing, wake: make(chan struct{}, 1), wanted: wanted, abandon: abandon,
		members: map[string]*member{}, index: newIndex(ops), holders: map[string][]*member{},
	}
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// join hands over a subscription that has entered.
func (f *feed) join(s *seat) {
	f.hub.mu.Lock()
	defer f.hub.mu.Unlock()
	if f.joining = append(f.joining, s); f.ended != nil {
		s.drop(f.ended)
	}
	signal(f.wake)
}

// leave undoes Hub.enter, and join.
func (f *feed) leave(s *seat) {
	s.vacate()
	f.hub.mu.Lock()
	defer f.hub.mu.Unlock()
	if f.users, f.leaving = f.users-1, append(f.leaving, s); f.users == 0 {
		f.unregister(errUnused)
		f.abandon()
	}
	signal(f.wake)
}

func (f *feed) run() {
	defer f.standing.Close()
	defer context.AfterFunc(f.hub.running, f.abandon)()
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for polled := false; ; {
		started := time.Now()
		outdated, err := f.cycle(polled)
		if err != nil {
			f.end(err)
			return
		}
		rest := time.After(restAfter(time.Since(started)))
		select {
		case <-outdated:
			polled = false
		case <-poll.C:
			polled = true
		case <-f.wake:
			polled, rest = false, nil
		case <-f.wanted.Done():
		}
		if rest != nil {
			select {
			case <-rest:
			case <-f.wanted.Done():
			}
		}
	}
}

// restAfter leaves the core to writers for a while, and for longer if the query is costly. The commits that
// come meanwhile are taken together.
func restAfter(cost time.Duration) time.Duration {
	const cheap = 20 * time.Millisecond
	return min(cost/2+2*max(cost-cheap, 0), max(cost, pollEvery/2))
}

var errUnused = errors.New("nobody subscribes")

func (f *feed) cycle(polled bool) (outdated <-chan struct{}, err error) {
	h, lane := f.hub, f.hub.turns.of(f)
	if f.wanted.Err() != nil || lane.Acquire(f.wanted, 1) != nil {
		return nil, errClosing
	}
	defer lane.Release(1)
	joining := f.takeRequests()
	reading := h.runner.Begin()
	defer reading.Close()
	started := time.Now()
	if err = f.checkCurrent(reading.Objects); err == nil {
		err = f.advance(reading, polled, joining)
	}
	if err != nil {
		for _, s := range joining {
			s.drop(f.explain(err))
		}
		return nil, f.explain(err)
	}
	if f.evaluated.Store(started.UnixMicro()); time.Since(started) > slowRun {
		f.slowAt = time.Now()
	}
	return reading.Snapshot.Outdated(), nil
}

// explain blames an error on what may have caused it.
func (f *feed) explain(err error) error {
	if f.hub.running.Err() != nil {
		return errClosing
	}
	return cmp.Or(f.checkCurrent(f.hub.runner.Objects()), err)
}

// mayBeOneRow reports whether an error may come of a row that only some members want.
func (f *feed) mayBeOneRow(err error) bool {
	return len(f.index.ops) > 0 && fault.Is(err, fault.Query)
}

func (f *feed) checkCurrent(objects *query.Objects) error {
	if f.objects.Load() != objects && !f.standing.Current(objects) {
		return errStale
	}
	f.objects.Store(objects)
	return nil
}

func (f *feed) takeRequests() []*seat {
	f.hub.mu.Lock()
	joining, leaving := f.joining, f.leaving
	f.joining, f.leaving = nil, nil
	f.hub.mu.Unlock()
	for _, s := range leaving {
		s.left = true
		f.remove(s)
	}
	return slices.DeleteFunc(joining, func(s *seat) bool { return s.left })
}

func (f *feed) unregister(err error) {
	if f.ended = err; f.hub.feeds[f.key] == f {
		delete(f.hub.feeds, f.key)
	}
}

func (f *feed) end(err error) {
	f.hub.mu.Lock()
	f.unregister(err)
	joining := f.joining
	f.hub.mu.Unlock()
	for _, s := range joining {
		s.drop(err)
	}
	for _, m := range f.members {
		f.releaseAll(m, err)
	}
}

func (f *feed) advance(reading *query.Reading, polled bool, joining []*seat) error {
	now, err := reading.Moment(f.standing)
	switch {
	case err != nil:
		return err
	case len(f.members) == 0 || !now.Differs(f.moment) && (!polled || !f.standing.Polled):
	case f.standing.Linear:
		err = f.pushLinear(reading, now)
	default:
		err = f.refreshTouched(reading, now)
	}
	if err != nil {
		return err
	}
	f.moment = now
	f.commit.Store(now.Commit)
	if f.standing.Linear {
		f.admitLinear(reading, joining)
		return nil
	}
	return f.admit(reading, joining)
}

func (f *feed) add(s *seat) *member {
	key := fmt.Sprintf("%q", s.constants)
	m := f.members[key]
	if m == nil {
		m = &member{bounds: s.bounds, constants: s.constants, rows: map[string][]held{}}
		m.born.Store(f.moment.Commit)
		f.members[key] = m
		f.index.add(m)
	}
	m.seats = append(m.seats, s)
	s.member = m
	return m
}

func (f *feed) remove(s *seat) {
	m := s.member
	if m == nil {
		return
	}
	s.member = nil
	if m.seats = slices.DeleteFunc(m.seats, func(other *seat) bool { return other == s }); len(m.seats) > 0 {
		return
	}
	delete(f.members, fmt.Sprintf("%q", m.constants))
	f.index.remove(m)
	f.hub.kept.Add(-m.weight())
	for key := range m.rows {
		removeFrom(f.holders, key, m)
	}
}

// release lets go of a subscription, and tells it why.
func (f *feed) release(s *seat, why error) {
	f.remove(s)
	s.push(max(s.reached(), f.commit.Load()), nil)
	s.drop(why)
}

// offer gives a change to a member's seats. One for which there is no room catches up by itself when its reader comes back.
func (f *feed) offer(m *member, commit int64, change *diff) {
	if change.isEmpty() {
		return
	}
	shared := f.hub.parcelOf(change)
	for _, s := range slices.Clone(m.seats) {
		if s.seated && (!s.fits(shared) || s.push(commit, shared) > max(backlogBytes, change.bytes) && f.standing.Linear) {
			f.release(s, errBehind)
		}
	}
}

func (f *feed) releaseAll(m *member, why error) {
	for _, s := range slices.Clone(m.seats) {
		f.release(s, why)
	}
}
