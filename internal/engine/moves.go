package engine

import (
	"context"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
)

// keyMoves follows an update that sets key columns. It removes the old keys, and sees that no two rows end up with one.
type keyMoves struct {
	table       *eventlog.Stream
	draft       *eventlog.Draft
	oldKeys     *inserter
	left, taken map[keyHash]bool
}

func newKeyMoves(table *eventlog.Stream, draft *eventlog.Draft) (*keyMoves, error) {
	m := &keyMoves{table: table, draft: draft, left: map[keyHash]bool{}, taken: map[keyHash]bool{}}
	var err error
	if m.oldKeys, err = newInserter(&eventlog.Stream{Definition: eventlog.Definition{Columns: keyColumns(table)}}, nil); err == nil {
		m.oldKeys.first = len(table.Columns) + 1
	}
	return m, err
}

func (m *keyMoves) note(ctx context.Context, found *duck.Table, rows *batch.Batch) error {
	read, err := m.oldKeys.read(found)
	if err != nil {
		return err
	}
	before, after := &batch.Batch{Columns: read.Columns[:len(m.table.Key)]}, keysOf(m.table, rows)
	removed := batch.New(keyColumns(m.table))
	for row := range rows.Len() {
		from, to := hashKey(before, row), hashKey(after, row)
		if from == to {
			continue
		}
		if m.taken[to] {
			return m.clash(after, row)
		}
		m.left[from], m.taken[to] = true, true
		removed.AppendRange(before, row, row+1)
	}
	return m.draft.Remove(ctx, removed)
}

func (m *keyMoves) clash(keys *batch.Batch, row int) error {
	return fault.New(fault.Conflict, "nothing was stored: two rows of %s would have the key %s", m.table.Name, showKey(m.table, keys, row)).
		WithHint("DELETE the one that should go first")
}

// checkMoves refuses a move to the key of a row that stays.
func (e *Engine) checkMoves(ctx context.Context, m *keyMoves) error {
	if len(m.taken) == 0 {
		return nil
	}
	return e.eachKey(ctx, m.table, "", func(keys *batch.Batch, row int) error {
		if key := hashKey(keys, row); m.taken[key] && !m.left[key] {
			return m.clash(keys, row)
		}
		return nil
	})
}
