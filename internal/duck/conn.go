package duck

import (
	"cmp"
	"context"
	"math"
	"time"

	capi "github.com/duckdb/duckdb-go-bindings"
	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/freshetdb/freshet/internal/fault"
)

// Conn runs one statement at a time.
type Conn struct {
	handle capi.Connection
}

// Unbounded is the size of a result that the caller knows to be small enough.
const Unbounded = math.MaxInt64

// Query runs one statement and keeps its whole result.
func (c Conn) Query(ctx context.Context, sql string, params ...Param) (*Table, error) {
	return c.Answer(ctx, sql, params, Unbounded)
}

// Answer is Query, but stops as soon as the result takes more than maxBytes.
func (c Conn) Answer(ctx context.Context, sql string, params []Param, maxBytes int64) (*Table, error) {
	statement, err := c.prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	defer capi.DestroyPrepare(&statement)
	return c.bounded(ctx, statement, params, maxBytes)
}

// exec runs statements that are quick and return nothing.
func (c Conn) exec(sql string) error {
	var result capi.Result
	defer capi.DestroyResult(&result)
	if capi.Query(c.handle, sql, &result) != capi.StateSuccess {
		return explain(context.Background(), capi.ResultError(&result))
	}
	return nil
}

const eachBytes = 1 << 20

// MayHaveMore reports whether Each may pass on another table after this one.
func (t *Table) MayHaveMore() bool { return t.bytes > eachBytes }

// Each runs a query of any size, and passes on its rows a few at a time. A table is valid during the call.
func (c Conn) Each(ctx context.Context, sql string, params []Param, use func(*Table) error) error {
	statement, err := c.prepare(ctx, sql)
	if err != nil {
		return err
	}
	defer capi.DestroyPrepare(&statement)
	return c.each(ctx, statement, params, use)
}

func (c Conn) each(ctx context.Context, statement capi.PreparedStatement, params []Param, use func(*Table) error) error {
	return c.execute(ctx, statement, params, capi.PendingPreparedStreaming, func(result *capi.Result) error {
		for {
			table, err := collect(ctx, result, eachBytes, false)
			if err != nil {
				return err
			}
			more := table.MayHaveMore()
			err = use(table)
			table.Close()
			if err != nil || !more {
				return err
			}
		}
	})
}

func (c Conn) bounded(ctx context.Context, statement capi.PreparedStatement, params []Param, maxBytes int64) (table *Table, err error) {
	start := capi.PendingPreparedStreaming
	if maxBytes == Unbounded { // waiting for the next chunk of a stream, DuckDB spins
		start = capi.PendingPrepared
	}
	err = c.execute(ctx, statement, params, start, func(result *capi.Result) error {
		if table, err = collect(ctx, result, maxBytes, maxBytes != Unbounded); err != nil || table.bytes <= maxBytes {
			return err
		}
		table.Close()
		table = nil
		return fault.New(fault.TooLarge, "the result is larger than %s", humanize.IBytes(uint64(maxBytes))).
			WithHint("add a LIMIT or a WHERE, or select fewer columns")
	})
	return table, err
}

// starter begins a query whose result is either streamed or whole.
type starter func(capi.PreparedStatement, *capi.PendingResult) capi.State

func (c Conn) execute(ctx context.Context, statement capi.PreparedStatement, params []Param, start starter, read func(*capi.Result) error) error {
	if err := cmp.Or(ctx.Err(), bind(statement, params)); err != nil {
		return err
	}
	defer c.interruptOn(ctx)()
	pending, err := launch(ctx, statement, start)
	if err != nil {
		return err
	}
	defer capi.DestroyPending(&pending)
	var result capi.Result
	defer capi.DestroyResult(&result)
	if capi.ExecutePending(pending, &result) != capi.StateSuccess {
		return explain(ctx, capi.ResultError(&result))
	}
	if err = read(&result); err != nil {
		// An abandoned query keeps its memory until the connection runs another.
		_ = c.exec("SELECT 1")
	}
	return err
}

// A query that runs out of memory within quickFailure has probably met a greedy one, which is about to fail and give its memory back.
const quickFailure, memoryPause, memoryTries = 200 * time.Millisecond, 50 * time.Millisecond, 20

// launch runs a query until its first rows are ready.
func launch(ctx context.Context, statement capi.PreparedStatement, start starter) (pending capi.PendingResult, first error) {
	for range memoryTries {
		began := time.Now()
		if start(statement, &pending) == capi.StateSuccess && await(paceOf(ctx), pending) {
			return pending, nil
		}
		err := explain(ctx, capi.PendingError(pending))
		capi.DestroyPending(&pending)
		if first = cmp.Or(first, err); !fault.Is(err, fault.TooLarge) || time.Since(began) > quickFailure {
			break
		}
		time.Sleep(memoryPause)
	}
	return pending, cmp.Or(ctx.Err(), first)
}

// await works on a query until its first rows are ready. While only other threads have work it sleeps,
// where DuckDB's own loop would spin and take a core from them.
func await(p pace, pending capi.PendingResult) bool {
	const shortest, longest = 20 * time.Microsecond, time.Millisecond
	for pause := shortest; ; {
		switch inTurn(p, func() capi.PendingState { return capi.PendingExecuteTask(pending) }) {
		case capi.PendingStateResultReady:
			return true
		case capi.PendingStateError:
			return false
		case capi.PendingStateNoTasksAvailable:
			// Go's timers round up to a millisecond.
			interval := unix.NsecToTimeval(pause.Nanoseconds())
			_, _ = unix.Select(0, nil, nil, nil, &interval)
			pause = min(pause+pause/4, longest)
		default:
			pause = shortest
		}
	}
}

func (c Conn) prepare(ctx context.Context, sql string) (capi.PreparedStatement, error) {
	var statement capi.PreparedStatement
	if err := ctx.Err(); err != nil {
		return statement, err
	}
	defer c.interruptOn(ctx)()
	if capi.Prepare(c.handle, sql, &statement) != capi.StateSuccess {
		defer capi.DestroyPrepare(&statement)
		return capi.PreparedStatement{}, explain(ctx, capi.PrepareError(statement))
	}
	return statement, nil
}

func (c Conn) describe(ctx context.Context, sql string) ([]Column, error) {
	statement, err := c.prepare(ctx, sql)
	if err != nil {
		return nil, err
	}
	defer capi.DestroyPrepare(&statement)
	columns := make([]Column, capi.PreparedStatementColumnCount(statement))
	for i := range columns {
		logical := capi.PreparedStatementColumnLogicalType(statement, capi.IdxT(i))
		columns[i] = columnOf(capi.PreparedStatementColumnName(statement, capi.IdxT(i)), logical)
		capi.DestroyLogicalType(&logical)
	}
	return columns, nil
}

// interruptOn stops the connection's work when ctx ends, until the returned function is called.
func (c Conn) interruptOn(ctx context.Context) (done func()) {
	finished, idle := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(idle)
		// DuckDB forgets an interrupt that comes just before a query starts, so repeat it.
		for {
			capi.Interrupt(c.handle)
			select {
			case <-finished:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	return func() {
		if !stop() {
			close(finished)
			<-idle
		}
	}
}
