package engine

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// update appends a new version of each row that matches. No other change to the table comes between
// the reading and the commit.
func (e *Engine) update(ctx context.Context, s *syntax.Update, request Request) (*Result, error) {
	table, err := e.stored(s.Name)
	if err != nil {
		return nil, err
	}
	if !table.IsTable() {
		return nil, fault.New(fault.Invalid, "%s is a stream, which is append-only", table.Name).
			WithHint("DELETE the rows and write them again, or keep them in a table").At(s.Name.Offset)
	}
	draft, table, err := e.isolate(ctx, table)
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	count, err := e.rewriteRows(ctx, table, s, request.Params, draft)
	if err != nil {
		return nil, err
	}
	return e.commitIfAny(ctx, draft, count, request)
}

// rewriteRows adds what an update makes to an isolated draft, and counts the rows.
func (e *Engine) rewriteRows(ctx context.Context, table *eventlog.Stream, s *syntax.Update, params []duck.Param, draft *eventlog.Draft) (int64, error) {
	indexes, err := assigned(table, s.Set)
	if err != nil {
		return 0, err
	}
	// The query gives the new row, its _extra, and the old key.
	s.Rows.Select = columnsOf(&s.Target, slices.Concat(schema.Names(schema.WithExtra(table.Columns)), table.Key))
	for i, index := range indexes {
		s.Rows.Select[index] = asMeant(ctx, s.Set[i].Value, table.Columns[index])
	}
	in, err := newInserter(table, nil)
	if err != nil {
		return 0, err
	}
	var moves *keyMoves
	if setsKey(table, indexes) {
		if moves, err = newKeyMoves(table, draft); err != nil {
			return 0, err
		}
	}
	err = e.each(ctx, s.Rows, params, func(found *duck.Table) error {
		rows, err := in.read(found)
		if err != nil {
			return err
		}
		keepExtra(rows, found)
		if moves != nil {
			if err := moves.note(ctx, found, rows); err != nil {
				return err
			}
		}
		return draft.Add(ctx, rows)
	})
	if err == nil && moves != nil {
		err = e.checkMoves(ctx, moves)
	}
	return in.count, err
}

// assigned gives the index of each column that is set.
func assigned(table *eventlog.Stream, set []syntax.Assignment) ([]int, error) {
	var names []syntax.Name
	for _, assignment := range set {
		names = append(names, assignment.Column)
	}
	return targets(table, names)
}

func setsKey(table *eventlog.Stream, indexes []int) bool {
	return slices.ContainsFunc(indexes, func(i int) bool { return slices.Contains(table.Key, table.Columns[i].Name) })
}

func keepExtra(rows *batch.Batch, found *duck.Table) {
	at := len(rows.Columns) - 1
	extra := rows.Columns[at]
	extra.Truncate(0)
	for row := range found.Rows() {
		if value := row.Value(at); value.IsNull() {
			extra.AppendNull()
		} else {
			extra.AppendString(value.AppendText(nil))
		}
	}
}
