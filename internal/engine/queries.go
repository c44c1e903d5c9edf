package engine

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

const (
	// DefaultQueryTimeout is the default of Config.QueryTimeout.
	DefaultQueryTimeout = 10 * time.Minute
	listedSQLBytes      = 4096
)

// queries is the statements that are running on this node and may take long.
type queries struct {
	timeout time.Duration

	mu     sync.Mutex
	lastID int64
	byID   map[int64]*running
}

type running struct {
	sql, author string
	started     time.Time
	cancel      context.CancelCauseFunc
	// alarm is nil if there is no time limit.
	alarm    *time.Timer
	deadline time.Time
}

func newQueries(timeout time.Duration, amongNodes bool) *queries {
	q := &queries{timeout: cmp.Or(timeout, DefaultQueryTimeout), byID: map[int64]*running{}}
	if amongNodes { // so that a CANCEL which a load balancer sends to another node finds nothing
		q.lastID = rand.Int64N(1<<20) << 32
	}
	return q
}

// watch lists a statement while it runs. If it only reads, it has a time limit and yields the processor.
func (q *queries) watch(ctx context.Context, sql string, reads bool, run func(context.Context, *running) error) error {
	r := &running{sql: sql, author: access.CallerOf(ctx).Name, started: time.Now()}
	ctx, r.cancel = context.WithCancelCause(ctx)
	defer r.cancel(nil)
	if reads {
		ctx = duck.Yielding(ctx)
	}
	if reads && q.timeout > 0 {
		r.deadline, r.alarm = r.started.Add(q.timeout), time.AfterFunc(q.timeout, func() {
			r.cancel(fault.New(fault.Canceled, "the query has run for its limit of %v", q.timeout).WithHint("narrow it, make it a view, or raise the server's --query-timeout"))
		})
		defer r.alarm.Stop()
	}
	q.mu.Lock()
	q.lastID++
	id := q.lastID
	q.byID[id] = r
	q.mu.Unlock()
	defer func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.byID, id)
	}()
	err := run(ctx, r)
	if cause := context.Cause(ctx); fault.Is(err, fault.Canceled) && fault.Is(cause, fault.Canceled) {
		return cause
	}
	return err
}

// watchCopy lists a backup or an export. It yields as a query does, but takes as long as its data needs.
func (q *queries) watchCopy(ctx context.Context, what string, run func(context.Context) error) error {
	return q.watch(ctx, what, false, func(ctx context.Context, _ *running) error { return run(duck.Yielding(ctx)) })
}

// offTheClock is for the time in which a query only waits for its reader.
func (r *running) offTheClock(wait func() error) error {
	if r.alarm != nil && r.alarm.Stop() {
		left := time.Until(r.deadline)
		defer func() {
			r.deadline = time.Now().Add(left)
			r.alarm.Reset(left)
		}()
	}
	return wait()
}

// watchKind says whether a statement is listed, and whether it only reads. Other definitions may hold passwords.
func watchKind(statement syntax.Statement) (listed, reads bool) {
	switch statement.(type) {
	case *syntax.Select, *syntax.Preview, *syntax.Explain:
		return true, true
	case *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Revert, *syntax.Retry, *syntax.Purge,
		*syntax.Alter, *syntax.CreateView, *syntax.CreateModel, *syntax.Verify, *syntax.Compact:
		return true, false
	}
	return false, false
}

func (q *queries) cancel(s *syntax.CancelQuery) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r := q.byID[s.ID]; r != nil {
		r.cancel(fault.New(fault.Canceled, "an administrator has canceled the query"))
	} else if !s.IfExists {
		return fault.New(fault.NotFound, "no query %d is running on this server", s.ID).WithHint("sys.queries lists those that are")
	}
	return nil
}

func (q *queries) systemTable() query.SystemTable {
	columns := []schema.Column{number("id"), moment("started_at"), text("author"), text("sql")}
	return query.SystemTable{Name: "queries", Columns: columns, List: func(_ context.Context, rows *batch.Batch) error {
		q.mu.Lock()
		defer q.mu.Unlock()
		for _, id := range slices.Sorted(maps.Keys(q.byID)) {
			r := q.byID[id]
			rows.Row().Int(id).Int(r.started.UnixMicro()).Text(r.author).Text(strings.ToValidUTF8(r.sql[:min(len(r.sql), listedSQLBytes)], ""))
		}
		return nil
	}}
}
