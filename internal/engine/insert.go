package engine

import (
	"context"
	"encoding/base64"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/pgcatalog"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// insert stores a query's values. They go through the reader of files rather than SQL's casts, which
// would round 1.5 into an integer column without a word.
func (e *Engine) insert(ctx context.Context, s *syntax.Insert, request Request) (*Result, error) {
	stream, err := e.stored(s.Name)
	if err != nil {
		return nil, err
	}
	draft, err := e.begin(ctx, stream)
	if err != nil {
		return nil, err
	}
	defer draft.Discard()
	var resolver *conflictResolver
	if s.OnConflict != nil {
		if resolver, err = e.newConflictResolver(ctx, stream, draft, s.OnConflict, request.Params); err != nil {
			return nil, err
		}
		stream = resolver.table
	}
	in, err := newInserter(stream, s.Columns)
	if err != nil {
		return nil, err
	}
	store := draft.Add
	if resolver != nil {
		store = resolver.add
	}
	err = e.readValues(ctx, in, s.Query, request.Params, store)
	switch {
	case err != nil:
		return nil, err
	case resolver == nil:
		return e.commitDraft(ctx, draft, in.count, request)
	default:
		return e.commitIfAny(ctx, draft, resolver.count, request)
	}
}

// stored finds the stream or table that a statement changes.
func (e *Engine) stored(name syntax.Name) (*eventlog.Stream, error) {
	stream, err := e.writable(name.Text)
	if err != nil {
		return nil, fault.From(err).At(name.Offset)
	}
	return stream, nil
}

// commitDraft ends a statement that changes some rows, less any duplicates.
func (e *Engine) commitDraft(ctx context.Context, draft *eventlog.Draft, rows int64, request Request) (*Result, error) {
	outcome, err := draft.Commit(ctx, eventlog.Terms{Label: label(ctx, request.Origin, "")})
	if err != nil {
		return nil, err
	}
	rows -= outcome.Duplicates
	e.metrics.observeCommit(&Receipt{Rows: rows}, 0)
	return e.committed(outcome.Commit, rows), nil
}

// commitIfAny makes no commit for a statement that found no row to change.
func (e *Engine) commitIfAny(ctx context.Context, draft *eventlog.Draft, rows int64, request Request) (*Result, error) {
	if rows == 0 {
		return e.committed(0, 0), nil
	}
	return e.commitDraft(ctx, draft, rows, request)
}

// valuesAtOnce is how many of a VALUES list go into one query. DuckDB takes about 15 KiB to plan each, outside its limit.
const valuesAtOnce = 1024

// readValues runs an INSERT's query, and passes on its rows a block at a time.
func (e *Engine) readValues(ctx context.Context, in *inserter, q *syntax.Query, params []duck.Param, store func(context.Context, *batch.Batch) error) error {
	flush := func() error {
		defer in.rows.Truncate(0)
		return store(ctx, in.rows)
	}
	for part := range q.InParts(valuesAtOnce) {
		in.keepCellsApart(ctx, part)
		err := e.each(ctx, part, params, func(table *duck.Table) error {
			if given := len(table.Columns()); given != len(in.targets) {
				return fault.New(fault.Invalid, "INSERT gives %d values for %d columns", given, len(in.targets)).
					WithHint("name the columns, as in INSERT INTO %s (%s) ...", in.stream.Name, in.stream.Columns[0].Name)
			}
			if err := in.append(table); err != nil || !table.MayHaveMore() && in.rows.Size() < blockBytes {
				return err
			}
			return flush()
		})
		if err != nil {
			return err
		}
	}
	if in.rows.Len() == 0 {
		return nil
	}
	return flush()
}

// targets gives, for each value of a row, the index of its column.
func targets(stream *eventlog.Stream, names []syntax.Name) ([]int, error) {
	var indexes []int
	for _, name := range names {
		index := schema.Find(stream.Columns, name.Text)
		if index < 0 {
			return nil, fault.New(fault.Invalid, "%s has no column %q that can be set", stream.Name, name.Text).
				Suggest(name.Text, schema.Names(stream.Columns)).At(name.Offset)
		}
		if slices.Contains(indexes, index) {
			return nil, namedTwice(name)
		}
		indexes = append(indexes, index)
	}
	for i := 0; len(names) == 0 && i < len(stream.Columns); i++ {
		indexes = append(indexes, i)
	}
	return indexes, nil
}

type inserter struct {
	stream  *eventlog.Stream
	targets []int
	// first is the place of the first value in a row of the query.
	first  int
	reader *decode.RowReader
	rows   *batch.Batch
	count  int64
}

func newInserter(stream *eventlog.Stream, columns []syntax.Name) (in *inserter, err error) {
	in = &inserter{stream: stream, rows: batch.New(schema.WithExtra(stream.Columns))}
	if in.targets, err = targets(stream, columns); err != nil {
		return nil, err
	}
	in.reader, err = decode.NewRowReader(stream.Columns)
	return in, err
}

// keepCellsApart makes each value of a VALUES list text on its own. Otherwise DuckDB would first give a
// column's values one type, and round a long integer for the sake of a float in another row.
func (in *inserter) keepCellsApart(ctx context.Context, q *syntax.Query) {
	if q.From == nil || q.From.Type != syntax.Values {
		return
	}
	for _, row := range q.From.Values {
		for i, cell := range row[:min(len(row), len(in.targets))] {
			column := in.stream.Columns[in.targets[i]]
			row[i] = asMeant(ctx, cell, column)
			switch kind := column.Type.Kind; {
			case kind == schema.Blob:
				row[i] = syntax.CastTo(row[i], "BLOB")
			case kind == schema.JSON || kind == schema.List, cell.Literal != nil && cell.Literal.Kind == "STRING":
			default:
				row[i] = syntax.CastTo(cell, "VARCHAR")
			}
		}
	}
}

// asMeant reads what a Postgres client stores in a column, since some drivers write their parameters into the SQL.
func asMeant(ctx context.Context, value *syntax.Expr, column schema.Column) *syntax.Expr {
	if !pgcatalog.IsClient(ctx) {
		return value
	}
	return syntax.PostgresConstant(value, column.Type)
}

// read returns the rows that a query's values stand for. They are valid until the next call.
func (in *inserter) read(table *duck.Table) (*batch.Batch, error) {
	in.rows.Truncate(0)
	return in.rows, in.append(table)
}

func (in *inserter) append(table *duck.Table) error {
	cells, spelled := make([][]byte, len(in.stream.Columns)), make([]byte, 0, 256)
	for row := range table.Rows() {
		spelled = spelled[:0]
		for i, target := range in.targets {
			value, start := row.Value(in.first+i), len(spelled)
			switch kind := in.stream.Columns[target].Type.Kind; {
			case value.IsNull():
				cells[target] = nil
				continue
			case kind == schema.Blob && value.IsText():
				spelled = base64.StdEncoding.AppendEncode(spelled, value.AppendText(nil))
			case kind == schema.JSON && !value.IsText():
				spelled = value.AppendJSON(spelled)
			default:
				spelled = value.AppendText(spelled)
			}
			cells[target] = spelled[start:]
		}
		in.count++
		if err := in.reader.Append(in.rows, cells); err != nil {
			return fault.New(fault.BadData, "nothing was stored: row %d: %v", in.count, err)
		}
	}
	return nil
}
