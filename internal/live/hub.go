// Package live pushes the changes of queries' results.
//
// Subscriptions whose queries differ only in some constants share a feed, which runs their common query once for
// all the commits that came since it last ran, and routes each row by an index of those constants. Subscriptions with
// the same constants are one member. A member of a feed keeps the rows that it has delivered, since differences are
// against those; but a linear query's changes follow from the log alone, so its members keep nothing.
package live

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/room"
	"github.com/freshetdb/freshet/internal/syntax"
)

// mostSubscriptions bounds the open ones, and mostFeeds the queries that they do not share.
const mostSubscriptions, mostFeeds = 100_000, 2_000

// Hub is safe for concurrent use.
type Hub struct {
	runner *query.Runner
	parser *syntax.Parser
	// maxBytes bounds one result, and one change.
	maxBytes int64
	turns    lanes
	open     atomic.Int64
	// kept is the size of members' results and of parcels. working is for the rows that are being read.
	kept    atomic.Int64
	working *room.Budget
	// alone is for the subscribers that read from the log by themselves.
	alone *room.Ramp

	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu     sync.Mutex
	feeds  map[string]*feed
	parked map[parking]*Subscription
}

// NewHub starts with no subscriptions.
func NewHub(runner *query.Runner, parser *syntax.Parser, maxBytes int64) *Hub {
	readers := int(max(maxBytes/readBytes, 2))
	h := &Hub{
		runner: runner, parser: parser, maxBytes: maxBytes, turns: newLanes(readers),
		working: room.NewBudget("subscriptions", maxBytes), alone: room.NewRamp(readers, slowRun),
		feeds: map[string]*feed{}, parked: map[parking]*Subscription{},
	}
	h.running, h.stop = context.WithCancel(context.Background())
	return h
}

// Close ends every subscription, and waits until nothing more is read.
func (h *Hub) Close() {
	h.mu.Lock()
	h.stop()
	h.mu.Unlock()
	h.workers.Wait()
}

var errClosing = fault.New(fault.Unavailable, "the database is closing")

// work runs what a subscriber's own goroutine reads, so that Close can end it and wait for it.
func (h *Hub) work(ctx context.Context, run func(context.Context) error) error {
	h.mu.Lock()
	if h.running.Err() != nil {
		h.mu.Unlock()
		return errClosing
	}
	h.workers.Add(1)
	h.mu.Unlock()
	defer h.workers.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.running, cancel)()
	if err := run(ctx); h.running.Err() == nil {
		return err
	}
	return errClosing
}

// Counts returns how many subscriptions are open, and how many queries are run for them.
func (h *Hub) Counts() (subscriptions, queries int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return int(h.open.Load()), len(h.feeds)
}

// Shape describes a query.
type Shape struct {
	Columns []duck.Column
	// Reads names the streams, tables and views in its text.
	Reads []string
	// Replayable says that a subscription can resume after any commit with no snapshot.
	Replayable bool
	// Key names the columns that are known to tell its rows apart, if any are.
	Key []string
	// Meaning changes with the definitions of what it reads, and not with a restart.
	Meaning string

	standing *query.Standing
	objects  *query.Objects
}

// Check plans a query without running it.
func (h *Hub) Check(ctx context.Context, sql string) (Shape, error) {
	q, err := h.parse(ctx, sql)
	if err != nil {
		return Shape{}, err
	}
	reading := h.runner.Begin()
	defer reading.Close()
	standing, err := reading.Stand(ctx, q, nil)
	if err != nil {
		return Shape{}, err
	}
	return Shape{standing.Columns, standing.Reads, standing.Linear, reading.KeyOf(q, standing.Columns), standing.Meaning, standing, reading.Objects}, nil
}

func (h *Hub) parse(ctx context.Context, sql string) (*syntax.Query, error) {
	sources, err := syntax.Split(sql)
	if err != nil {
		return nil, err
	}
	if len(sources) == 1 {
		statement, err := h.parser.Parse(ctx, sql[:sources[0].Offset+len(sources[0].Text)])
		if selection, isQuery := statement.(*syntax.Select); err != nil {
			return nil, err
		} else if isQuery {
			return selection.Query, nil
		}
	}
	return nil, fault.New(fault.Invalid, "a subscription is to one SELECT")
}

// feedOf returns the feed of a query whose bounds have been lifted, which stays until it is left.
func (h *Hub) feedOf(ctx context.Context, q *syntax.Query, bounds []plan.Bound) (*feed, error) {
	printed, err := syntax.Print(q)
	if err != nil {
		return nil, err
	}
	ops := make([]string, len(bounds))
	for i, bound := range bounds {
		ops[i] = bound.Op
	}
	key := fmt.Sprint(ops, printed.Fill(nil))
	reading := h.runner.Begin()
	defer reading.Close()
	if f, err := h.enter(key, reading.Objects, nil); f != nil || err != nil {
		return f, err
	}
	standing, err := reading.Stand(ctx, q, ops)
	if err != nil {
		return nil, err
	}
	return h.enter(key, reading.Objects, newFeed(h, key, standing, ops))
}

// enter joins the feed with a key, or else starts a fresh one if that is given.
func (h *Hub) enter(key string, objects *query.Objects, fresh *feed) (*feed, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f := h.feeds[key]
	switch {
	case f != nil && (f.objects.Load() == objects || f.standing.Current(objects)):
	case len(h.feeds) >= mostFeeds:
		return nil, fault.New(fault.Busy, "%d different queries are subscribed to already", mostFeeds).
			WithHint("subscriptions that differ only in the constants of their WHERE count as one")
	case fresh == nil:
		return nil, nil
	default:
		f, h.feeds[key] = fresh, fresh
		f.standing.Open(objects)
		h.workers.Go(f.run)
	}
	f.users++
	return f, nil
}
