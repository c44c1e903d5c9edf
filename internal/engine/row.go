package engine

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// RowRequest names one row of a table.
type RowRequest struct {
	Table string
	// Key has a value for each column of the primary key, spelled as in a field of CSV.
	Key []string
	// Origin is recorded with any commit.
	Origin string
}

// GetRow answers with the row that has a key.
func (e *Engine) GetRow(ctx context.Context, r RowRequest) (result *Result, err error) {
	err = e.withKey(ctx, access.Read, r, func(ctx context.Context, table *eventlog.Stream, key *batch.Batch) error {
		result, err = e.lookUp(ctx, table, key)
		return err
	})
	return result, err
}

// PutRow stores a JSON object as the row that has a key, and answers with that row. The object may leave the key out.
func (e *Engine) PutRow(ctx context.Context, r RowRequest, body io.Reader, options decode.Options) (result *Result, err error) {
	err = e.withKey(ctx, access.Write, r, func(ctx context.Context, table *eventlog.Stream, key *batch.Batch) error {
		row, err := readRow(ctx, table, key, body, options)
		if err != nil {
			return err
		}
		draft, err := e.begin(ctx, table)
		if err != nil {
			return err
		}
		defer draft.Discard()
		if err := draft.Add(ctx, row); err != nil {
			return err
		}
		commit, err := e.commitRow(ctx, draft, r)
		if err == nil {
			result = &Result{Table: duck.NewTable(table.Columns, &batch.Batch{Columns: row.Columns[:len(table.Columns)]}), Commit: commit}
		}
		return err
	})
	return result, err
}

// DeleteRow removes the row that has a key, and answers with that row.
func (e *Engine) DeleteRow(ctx context.Context, r RowRequest) (result *Result, err error) {
	err = e.withKey(ctx, access.Admin, r, func(ctx context.Context, table *eventlog.Stream, _ *batch.Batch) error {
		draft, table, err := e.isolate(ctx, table)
		if err != nil {
			return err
		}
		defer draft.Discard()
		key, err := readKey(table, r.Key) // by the table as it is now
		if err != nil {
			return err
		}
		if err := draft.Remove(ctx, key); err != nil {
			return err
		}
		if result, err = e.lookUp(ctx, table, key); err != nil {
			return err
		}
		if result.Commit, err = e.commitRow(ctx, draft, r); err != nil {
			result.Close()
			result = nil
		}
		return err
	})
	return result, err
}

func (e *Engine) commitRow(ctx context.Context, draft *eventlog.Draft, r RowRequest) (commit int64, err error) {
	result, err := e.commitDraft(ctx, draft, 1, Request{Origin: r.Origin})
	if err != nil {
		return 0, err
	}
	defer result.Close()
	return result.Commit, nil
}

func (e *Engine) withKey(ctx context.Context, role access.Role, r RowRequest, use func(context.Context, *eventlog.Stream, *batch.Batch) error) error {
	return e.call(ctx, role, func(ctx context.Context) error {
		objects := e.runner.Objects()
		table := e.log.Snapshot().Stream(objects.StreamID(r.Table))
		if kind := kindOf(objects, r.Table); kind != "" && kind != kindTable {
			return fault.New(fault.Invalid, "%s is a %s, and only a table's rows have keys", r.Table, kind)
		} else if table == nil {
			return objects.NotFound(kindTable, r.Table)
		}
		key, err := readKey(table, r.Key)
		if err != nil {
			return err
		}
		return use(ctx, table, key)
	})
}

// readKey reads by the rules of a write, so that 1.5 does not find the key 2.
func readKey(table *eventlog.Stream, texts []string) (*batch.Batch, error) {
	if len(texts) != len(table.Key) {
		return nil, fault.New(fault.Invalid, "the key of %s is (%s), and %d values were given", table.Name, syntax.FormatNames(table.Key), len(texts)).
			WithHint("give one for each column, and write a slash within one as %%2F")
	}
	columns := keyColumns(table)
	reader, err := decode.NewRowReader(columns)
	if err != nil {
		return nil, err
	}
	key, cells := batch.New(schema.WithExtra(columns)), make([][]byte, len(texts))
	for i, text := range texts {
		cells[i] = append([]byte{}, text...)
	}
	err = reader.Append(key, cells)
	return &batch.Batch{Columns: key.Columns[:len(columns)]}, err
}

func (e *Engine) lookUp(ctx context.Context, table *eventlog.Stream, key *batch.Batch) (*Result, error) {
	var tests []string
	var params []duck.Param
	for i, text := range keyTexts(table, key) {
		test := "%s = $%d"
		if key.Columns[i].Type.Kind == schema.Blob {
			test = "%s = from_base64($%d)"
		}
		tests, params = append(tests, fmt.Sprintf(test, schema.QuoteName(table.Key[i]), i+1)), append(params, duck.Text(text))
	}
	result, err := e.run(ctx, "SELECT * FROM "+schema.QuoteName(table.Name)+" WHERE "+strings.Join(tests, " AND "), Request{Params: params})
	if err != nil {
		return nil, fault.From(err).At(-1)
	}
	if result.Table.Len() == 0 {
		result.Close()
		return nil, fault.New(fault.NotFound, "%s has no row with %s", table.Name, showKey(table, key, 0))
	}
	return result, nil
}

// readRow reads a body of one object, and gives it a key unless it has another.
func readRow(ctx context.Context, table *eventlog.Stream, key *batch.Batch, body io.Reader, options decode.Options) (*batch.Batch, error) {
	columns := slices.Clone(table.Columns)
	_, indexes := schema.Pick(columns, table.Key)
	for _, i := range indexes {
		columns[i].NotNull = false
	}
	decoder, err := decode.New(columns, options)
	if err != nil {
		return nil, err
	}
	notOne := fault.New(fault.BadData, "the body must be one JSON object").WithHint("POST many rows to /v1/streams/%s", table.Name)
	row := batch.New(schema.WithExtra(columns))
	err = decoder.Decode(ctx, body, func(block decode.Block) error {
		if len(block.Rejects) > 0 {
			return fault.New(fault.BadData, "nothing was stored: %s", block.Rejects[0].Cause)
		}
		if row.Append(block.Rows); row.Len() > 1 {
			return notOne
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if row.Len() == 0 {
		return nil, notOne
	}
	for i, index := range indexes {
		if row.Columns[index].IsNull(0) {
			row.Columns[index] = key.Columns[i]
		}
	}
	if sent := row.Pick(indexes); hashKey(sent, 0) != hashKey(key, 0) {
		return nil, fault.New(fault.Invalid, "the body has the key %s, but the address has %s", showKey(table, sent, 0), showKey(table, key, 0)).
			WithHint("leave the key out of the body, or change it with UPDATE")
	}
	return row, nil
}
