package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// conflictRows bounds the rows that one query meets with the table, since they are spelled in its text.
const conflictRows = 4096

// conflictResolver carries out ON CONFLICT, with the table to itself.
type conflictResolver struct {
	engine *Engine
	table  *eventlog.Stream
	draft  *eventlog.Draft
	clause *syntax.OnConflict
	params []duck.Param
	// seen holds the keys of the statement's rows so far, and count how many of them changed the table.
	seen  map[keyHash]bool
	count int64
}

func (e *Engine) newConflictResolver(ctx context.Context, stream *eventlog.Stream, draft *eventlog.Draft, clause *syntax.OnConflict, params []duck.Param) (*conflictResolver, error) {
	if !stream.IsTable() {
		return nil, fault.New(fault.Invalid, "%s is a stream, so no row conflicts with another", stream.Name).
			WithHint("the option dedup_key leaves out repeats").At(clause.Offset)
	}
	table, err := draft.Isolate(ctx)
	if err != nil {
		return nil, err
	}
	if len(clause.Key) > 0 {
		named, err := targets(table, clause.Key)
		if _, key := schema.Pick(table.Columns, table.Key); err != nil || !slices.Equal(slices.Sorted(slices.Values(named)), slices.Sorted(slices.Values(key))) {
			return nil, fault.New(fault.Invalid, "rows of %s conflict on (%s)", table.Name, syntax.FormatNames(table.Key)).At(clause.Key[0].Offset)
		}
	}
	if len(clause.Set) > 0 {
		indexes, err := assigned(table, clause.Set)
		if err != nil {
			return nil, err
		}
		if setsKey(table, indexes) {
			return nil, fault.New(fault.Unsupported, "ON CONFLICT cannot change the key").WithHint("use UPDATE").At(clause.Offset)
		}
	}
	return &conflictResolver{engine: e, table: table, draft: draft, clause: clause, params: params, seen: map[keyHash]bool{}}, nil
}

func (r *conflictResolver) add(ctx context.Context, rows *batch.Batch) error {
	keys, first := keysOf(r.table, rows), batch.New(schema.WithExtra(r.table.Columns))
	for row := range rows.Len() {
		if key := hashKey(keys, row); !r.seen[key] {
			r.seen[key] = true
			first.AppendRange(rows, row, row+1)
		} else if len(r.clause.Set) > 0 {
			return fault.New(fault.Conflict, "nothing was stored: DO UPDATE is given the key %s twice", showKey(r.table, keys, row)).
				WithHint("GROUP BY the key first")
		}
		if first.Len() == conflictRows || first.Len() > 0 && row == rows.Len()-1 {
			if err := r.resolve(ctx, first); err != nil {
				return err
			}
			first.Truncate(0)
		}
	}
	return nil
}

func (r *conflictResolver) resolve(ctx context.Context, rows *batch.Batch) error {
	keys, taken := keysOf(r.table, rows), map[keyHash]bool{}
	err := r.engine.eachKey(ctx, r.table, r.meeting(keyColumns(r.table), keys), func(keys *batch.Batch, row int) error {
		taken[hashKey(keys, row)] = true
		return nil
	})
	if err != nil {
		return err
	}
	fresh, excluded := batch.New(schema.WithExtra(r.table.Columns)), batch.New(r.table.Columns)
	for row := range rows.Len() {
		if taken[hashKey(keys, row)] {
			excluded.AppendRange(rows, row, row+1)
		} else {
			fresh.AppendRange(rows, row, row+1)
		}
	}
	r.count += int64(fresh.Len())
	if err := r.draft.Add(ctx, fresh); err != nil || excluded.Len() == 0 || len(r.clause.Set) == 0 {
		return err
	}
	update, err := r.engine.parser.ConflictUpdate(ctx, r.table.Name, r.meeting(r.table.Columns, excluded), r.clause)
	if err != nil {
		return err
	}
	updated, err := r.engine.rewriteRows(ctx, r.table, update, r.params, r.draft)
	r.count += updated
	return err
}

// meeting spells the clauses that join the table by its key to some rows, which it calls "excluded".
func (r *conflictResolver) meeting(columns []schema.Column, rows *batch.Batch) string {
	spelled := spellRows(columns, rows)
	var values, tests []string
	for _, row := range spelled {
		values = append(values, "("+strings.Join(row, ", ")+")")
	}
	for _, name := range r.table.Key {
		wanted := "excluded." + schema.QuoteName(name)
		if len(spelled) == 1 { // a constant makes it a lookup
			wanted = spelled[0][schema.Find(columns, name)]
		}
		tests = append(tests, schema.QuoteName(r.table.Name)+"."+schema.QuoteName(name)+" = "+wanted)
	}
	return fmt.Sprintf(", (VALUES %s) AS excluded(%s) WHERE %s",
		strings.Join(values, ", "), syntax.FormatNames(schema.Names(columns)), strings.Join(tests, " AND "))
}
