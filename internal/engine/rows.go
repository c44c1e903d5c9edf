package engine

import (
	"context"
	"time"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/syntax"
)

// A query that waits for its reader keeps its memory, and the files of its commit.
const (
	mostUnread = 10 * time.Minute
	// purgeWaits is how long a PURGE lets an unread query keep erased files.
	purgeWaits = time.Second
)

// Rows is a query's result of any size, as of one commit. The query runs only a little ahead of its reader.
// Rows are for one goroutine, and must be closed before the engine is.
type Rows struct {
	tables chan *duck.Table
	// err is set before tables is closed.
	err  error
	stop context.CancelFunc
}

// Query starts one query. Any failure comes from Next, and ctx bounds the whole reading.
func (e *Engine) Query(ctx context.Context, text string, params []duck.Param) *Rows {
	// With room for one table, a small result holds nothing while it waits.
	rows := &Rows{tables: make(chan *duck.Table, 1)}
	ctx, rows.stop = context.WithCancel(ctx)
	go func() {
		defer close(rows.tables)
		rows.err = e.callToPlan(ctx, text, func(ctx context.Context) error {
			started, reading := time.Now(), e.read(ctx)
			defer reading.Close()
			template, err := e.planQuery(ctx, reading, text)
			if err != nil {
				return err
			}
			err = e.queries.watch(ctx, text, true, func(ctx context.Context, r *running) error {
				return reading.Each(ctx, template, params, true, func(table *duck.Table) error {
					return r.offTheClock(func() error { return e.handOver(ctx, table, rows.tables) })
				})
			})
			if err == nil {
				e.metrics.statementSeconds.Observe(time.Since(started).Seconds())
			}
			return err
		})
	}()
	return rows
}

func (e *Engine) planQuery(ctx context.Context, reading *query.Reading, text string) (*plan.Template, error) {
	if template := reading.Planned(text); template != nil {
		return template, nil
	}
	statement, err := e.parser.Parse(ctx, text)
	if err != nil {
		return nil, err
	}
	s, isQuery := statement.(*syntax.Select)
	if !isQuery {
		return nil, fault.New(fault.Syntax, "expected a query").At(0)
	}
	return reading.Plan(text, s.Query)
}

func (e *Engine) handOver(ctx context.Context, table *duck.Table, reader chan<- *duck.Table) (err error) {
	table.Share()
	for waited := time.Duration(0); err == nil; {
		select {
		case reader <- table:
			return nil
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(purgeWaits):
			if waited += purgeWaits; e.isPurging() {
				err = fault.New(fault.Conflict, "the rest of the result was given up for a PURGE, while it was not being read").WithHint("run the query again")
			} else if waited >= mostUnread {
				err = fault.New(fault.Conflict, "the rest of the result was given up after %v without being read", mostUnread).WithHint("run the query again")
			}
		}
	}
	table.Close()
	return err
}

// Next returns some rows, which the caller closes, or nil after the last. There is at least one table, which may be empty.
func (r *Rows) Next(ctx context.Context) (*duck.Table, error) {
	select {
	case table, open := <-r.tables:
		if !open {
			return nil, r.err
		}
		return table, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Close ends the query, and waits for that.
func (r *Rows) Close() {
	r.stop()
	for table := range r.tables {
		table.Close()
	}
}
