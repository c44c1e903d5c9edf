package pgwire

import (
	"context"
	"iter"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/room"
)

// rows is a result that is being read.
type rows interface {
	columns() []duck.Column
	// next returns nil after the last row. A row is valid until the next call, and has each value spelled as
	// duck.Value.AppendText does, or nil for NULL.
	next(ctx context.Context) ([][]byte, error)
	// endless says that the rows are a subscription's, and waits that next would wait for a change.
	endless() bool
	waits() bool
	close()
}

// cells builds the rows that next returns.
type cells struct {
	text   []byte
	values [][]byte
}

func (c *cells) reset() {
	if c.text == nil || cap(c.text) > sendBytes {
		c.text = make([]byte, 0, 256) // so that empty text is not nil
	}
	c.text, c.values = c.text[:0], c.values[:0]
}

// add takes c.text with one more value after it.
func (c *cells) add(longer []byte) {
	c.text, c.values = longer, append(c.values, longer[len(c.text):len(longer):len(longer)])
}

func (c *cells) addNull() { c.values = append(c.values, nil) }

// tableRows reads a table, and then any that follow it.
type tableRows struct {
	cells
	described []duck.Column
	table     *duck.Table
	pull      func() (duck.Row, bool)
	stop      func()
	rest      *engine.Rows
	// kept is its part of holding.
	holding *room.Holding
	kept    int64
}

// tablesAhead is about how many tables' worth of memory a query takes while it waits for its reader.
const tablesAhead = 4

// rowsOf takes over a table, whose values can be spelled.
func (s *session) rowsOf(table *duck.Table) *tableRows {
	r := &tableRows{described: table.Columns(), holding: s.holding}
	r.take(table)
	return r
}

// counted returns the rows if there is room to keep them, and otherwise closes them.
func (r *tableRows) counted() (rows, error) {
	if err := r.keep(); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// keep asks for more room only for a much larger table, so that a result that has begun seldom fails for want of it.
func (r *tableRows) keep() error {
	switch {
	case r.table == nil:
		r.holding.Free(&r.kept)
		return nil
	case r.table.Size() <= max(r.kept/2, idleBytes):
		return nil
	case r.rest != nil && r.table.MayHaveMore():
		return r.holding.Hold(&r.kept, tablesAhead*r.table.Size())
	default:
		return r.holding.Hold(&r.kept, max(r.kept, r.table.Size()))
	}
}

func (r *tableRows) take(table *duck.Table) {
	if r.table != nil {
		r.stop()
		r.table.Close()
	}
	if r.table = table; table != nil {
		r.pull, r.stop = iter.Pull(table.Rows())
	}
}

func (r *tableRows) columns() []duck.Column { return r.described }
func (r *tableRows) endless() bool          { return false }
func (r *tableRows) waits() bool            { return false }

func (r *tableRows) next(ctx context.Context) ([][]byte, error) {
	for r.table != nil {
		if row, ok := r.pull(); ok {
			r.reset()
			for i := range r.described {
				if value := row.Value(i); value.IsNull() {
					r.addNull()
				} else {
					r.add(value.AppendText(r.text))
				}
			}
			return r.values, nil
		}
		if r.take(nil); r.rest != nil {
			table, err := r.rest.Next(ctx)
			if err != nil {
				return nil, err
			}
			r.take(table)
		}
		if err := r.keep(); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (r *tableRows) close() {
	if r.take(nil); r.rest != nil {
		r.rest.Close()
	}
	r.holding.Free(&r.kept)
}
