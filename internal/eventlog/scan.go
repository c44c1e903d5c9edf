package eventlog

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

// ScanColumns lists the columns that Scan gives: the declared ones, the hidden ones, then a table's _deleted.
func (s *Stream) ScanColumns() []schema.Column {
	return s.withRemovals(slices.Concat(s.Columns, schema.Hidden))
}

// EmptyScan is a SELECT with the stream's columns and no rows.
func (s *Stream) EmptyScan() string {
	var values []string
	for _, column := range s.ScanColumns() {
		values = append(values, fmt.Sprintf("NULL::%s AS %s", column.Type, schema.QuoteName(column.Name)))
	}
	return "SELECT " + strings.Join(values, ", ") + " WHERE false"
}

// Scan returns a SELECT of a stream's rows with the given ids, in their order. It is good until the loans end.
func (l *Log) Scan(ctx context.Context, loans *duck.Loans, stream *Stream, ids span.Set) (string, error) {
	return l.scan(ctx, loans, stream, ids, stream.ScanColumns())
}

func (l *Log) scan(ctx context.Context, loans *duck.Loans, stream *Stream, ids span.Set, columns []schema.Column) (string, error) {
	var branches []string
	for pieces := stream.piecesWith(ids); len(pieces) > 0; {
		alike := 1
		for alike < len(pieces) && readTogether(pieces[0], pieces[alike]) {
			alike++
		}
		branch, err := l.scanBranch(ctx, loans, stream, pieces[:alike], ids, columns)
		if err != nil {
			return "", err
		}
		branches, pieces = append(branches, branch), pieces[alike:]
	}
	if len(branches) == 0 {
		return stream.EmptyScan(), nil
	}
	return strings.Join(branches, " UNION ALL "), nil
}

// eachBatch reads some columns of the rows with the given ids, in their order. A batch is valid during the call.
func (l *Log) eachBatch(ctx context.Context, stream *Stream, ids span.Set, columns []schema.Column, use func(*batch.Batch) error) error {
	if len(ids) == 0 {
		return nil
	}
	var loans duck.Loans
	defer loans.Close()
	query, err := l.scan(ctx, &loans, stream, ids, columns)
	if err != nil {
		return err
	}
	return l.DB.Each(ctx, query, func(table *duck.Table) error {
		for rows := range table.Batches(columns) {
			if err := use(rows); err != nil {
				return err
			}
		}
		return nil
	})
}

// eachRow visits the result of a query, in which "scanned" names the rows with the given ids.
func (l *Log) eachRow(ctx context.Context, stream *Stream, ids span.Set, query string, use func(duck.Row) error) error {
	var loans duck.Loans
	defer loans.Close()
	rows, err := l.Scan(ctx, &loans, stream, ids)
	if err != nil {
		return err
	}
	return l.DB.Each(ctx, "WITH scanned AS NOT MATERIALIZED ("+rows+") "+query, func(table *duck.Table) error {
		for row := range table.Rows() {
			if err := use(row); err != nil {
				return err
			}
		}
		return nil
	})
}

// number returns the one value of such a query.
func (l *Log) number(ctx context.Context, stream *Stream, ids span.Set, query string) (n int64, err error) {
	err = l.eachRow(ctx, stream, ids, query, func(row duck.Row) error {
		n = row.Value(0).Int()
		return nil
	})
	return n, err
}

func (s *Stream) piecesWith(ids span.Set) []*piece {
	var pieces []*piece
	for _, p := range s.piecesIn(ids.Hull()) {
		if len(ids.Within(p.IDs)) > 0 {
			pieces = append(pieces, p)
		}
	}
	return pieces
}

func readTogether(a, b *piece) bool {
	return a.segment != nil && b.segment != nil && a.segment.Stamped == b.segment.Stamped && a.segment.SchemaVersion == b.segment.SchemaVersion
}

func (l *Log) scanBranch(ctx context.Context, loans *duck.Loans, stream *Stream, pieces []*piece, ids span.Set, columns []schema.Column) (string, error) {
	first := pieces[0]
	var read span.Set
	for _, p := range pieces {
		read = span.Append(read, p.IDs)
	}
	wanted := ids.Within(read.Hull())
	var from string
	if first.inline != nil {
		read = span.Set{wanted.Hull()}
		from = loans.Add(duck.LendRows(stream.stamped, first.inline, int(read[0].From-first.IDs.From), int(read[0].To-first.IDs.From))).From()
	} else {
		files := make([]blob.File, len(pieces))
		for i, p := range pieces {
			files[i] = p.segment.File
		}
		paths, release, _, err := l.Files.OpenAll(ctx, files)
		if err != nil {
			return "", err
		}
		loans.Defer(release)
		from = duck.ReadParquet(paths)
	}
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = stream.readColumn(column, pieces) + " AS " + schema.QuoteName(column.Name)
	}
	branch := "SELECT " + strings.Join(values, ", ") + " FROM " + from
	if unwanted := read.Minus(wanted); len(unwanted) > 0 {
		// Bridging the pieces that are not read at all keeps the condition short.
		branch += " WHERE " + loans.Contains(span.Set{wanted.Hull()}.Minus(unwanted), stream.readColumn(schema.ID, pieces))
	}
	return branch, nil
}

// readColumn gives the expression for a column. A segment that was written before its commit has no
// stamps, so the catalog supplies them.
func (s *Stream) readColumn(column schema.Column, pieces []*piece) string {
	switch {
	case pieces[0].inline != nil:
		return schema.QuoteName(column.Name)
	case pieces[0].segment.Stamped:
	case column.Name == schema.ID.Name:
		return "(file_row_number + " + perFile(pieces, func(p *piece) int64 { return p.IDs.From }) + ")"
	case column.Name == schema.Commit.Name:
		return perFile(pieces, func(p *piece) int64 { return p.FirstCommit })
	case column.Name == schema.CommitTime.Name:
		return "make_timestamptz(" + perFile(pieces, func(p *piece) int64 { return p.FirstTime }) + ")"
	}
	return s.readStored(pieces[0].segment.SchemaVersion, column)
}

func perFile(pieces []*piece, value func(*piece) int64) string {
	if len(pieces) == 1 {
		return strconv.FormatInt(value(pieces[0]), 10) + "::BIGINT"
	}
	// One string parses far more quickly than a list of thousands of numbers.
	list := []byte("('[")
	for _, p := range pieces {
		list = append(strconv.AppendInt(list, value(p), 10), ',')
	}
	return string(list[:len(list)-1]) + "]'::BIGINT[])[file_index::BIGINT + 1]"
}
