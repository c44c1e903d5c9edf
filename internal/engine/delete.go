package engine

import (
	"context"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

func (e *Engine) delete(ctx context.Context, s *syntax.Delete, request Request) (*Result, error) {
	stream, err := e.stored(s.Name)
	if err != nil {
		return nil, err
	}
	if stream.IsTable() {
		return e.removeKeys(ctx, stream, s, request)
	}
	ctx, unlock, err := e.reverting.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	s.Rows.Select = []*syntax.Expr{s.Column(schema.ID.Name)}
	ids, err := e.numbers(ctx, s.Rows, request.Params)
	switch {
	case err != nil:
		return nil, err
	case len(ids) == 0:
		return e.committed(0, 0), nil
	}
	var commit int64
	err = e.log.HoldTopologies(ctx, func(ctx context.Context) error {
		release := e.log.Files.Hold()
		reversal, err := e.log.PlanDelete(ctx, e.log.Snapshot(), stream, ids)
		if release(); err == nil {
			err = e.checkReversal(reversal, nil)
		}
		if err == nil {
			commit, err = e.log.Delete(ctx, stream, reversal, label(ctx, request.Origin, ""))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return e.committed(commit, ids.Len()), nil
}

func (e *Engine) removeKeys(ctx context.Context, table *eventlog.Stream, s *syntax.Delete, request Request) (*Result, error) {
	draft, table, err := e.isolate(ctx, table)
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	s.Rows.Select = columnsOf(&s.Target, table.Key)
	var count int64
	err = e.each(ctx, s.Rows, request.Params, func(found *duck.Table) error {
		for keys := range found.Batches(keyColumns(table)) {
			if err := draft.Remove(ctx, keys); err != nil {
				return err
			}
		}
		count += int64(found.Len())
		return nil
	})
	if err != nil {
		return nil, err
	}
	return e.commitIfAny(ctx, draft, count, request)
}

// isolate starts a write that follows from what the table holds, and returns the table as it is now.
func (e *Engine) isolate(ctx context.Context, table *eventlog.Stream) (*eventlog.Draft, *eventlog.Stream, error) {
	draft, err := e.begin(ctx, table)
	if err != nil {
		return nil, nil, err
	}
	if table, err = draft.Isolate(ctx); err != nil {
		draft.Discard()
	}
	return draft, table, err
}

func columnsOf(target *syntax.Target, names []string) (columns []*syntax.Expr) {
	for _, name := range names {
		columns = append(columns, target.Column(name))
	}
	return columns
}
