package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/segment"
)

// write makes a partial's file of a query's rows.
func (f *Fold) write(ctx context.Context, query, path string) (rows int64, err error) {
	db := f.keeper.log.DB
	columns, err := db.Describe(ctx, query)
	if err != nil {
		return 0, err
	}
	values := make([]string, len(columns))
	for i, column := range columns {
		values[i] = fmt.Sprintf("%[1]s::%[2]s AS %[1]s", schema.QuoteName(column.Name), column.InFile)
	}
	query = fmt.Sprintf("SELECT %s FROM (%s)", strings.Join(values, ", "), query)
	if key := f.sortKey(); key >= 0 {
		// In the order of a key, a filter on it skips most row groups.
		query += fmt.Sprintf(" ORDER BY %d", key+1)
	}
	plain := f.asSegment(columns)
	if plain == nil {
		return writeByCopy(ctx, db, query, path)
	}
	return writeSegment(path, plain, func(w *segment.Writer) error {
		return db.Each(ctx, query, func(table *duck.Table) error { return writeBatches(ctx, w, table.Batches(plain)) })
	})
}

// writeChoice is write for rows in memory.
func (f *Fold) writeChoice(ctx context.Context, rows *duck.Choice, path string) (int64, error) {
	columns, key := rows.Columns(), f.sortKey()
	plain := f.asSegment(columns)
	if plain == nil || key >= 0 && !columns[key].Rankable() || slices.ContainsFunc(columns, func(c duck.Column) bool { return c.InFile != c.Plain }) {
		table := rows.Table()
		defer table.Close()
		loan := duck.Lend(table.Whole())
		defer loan.Close()
		return f.write(ctx, "FROM "+loan.From(), path)
	}
	if key >= 0 {
		rows.Sort(key)
	}
	return writeSegment(path, plain, func(w *segment.Writer) error { return writeBatches(ctx, w, rows.Batches(plain)) })
}

// asSegment returns the columns for the writer of segments, which is the quicker, or nil if one has a type that no stream may.
func (f *Fold) asSegment(columns []duck.Column) (plain []schema.Column) {
	for _, column := range columns {
		known, err := schema.ParseType(column.InFile)
		if err != nil || f.Plan.Grouped {
			return nil
		}
		plain = append(plain, schema.Column{Name: column.Name, Type: known})
	}
	return plain
}

func (f *Fold) sortKey() int {
	switch {
	case f.Plan.Grouped && TimeKey(f.Plan) >= 0:
		return TimeKey(f.Plan)
	case len(f.Plan.Keys) == 0:
		return -1
	default:
		return f.Plan.Sorted
	}
}

func writeSegment(path string, columns []schema.Column, fill func(*segment.Writer) error) (int64, error) {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return 0, err
	}
	w := segment.NewWriter(out, columns, segment.Quick)
	if err = fill(w); err == nil {
		err = w.Close()
	}
	return w.Rows(), errors.Join(err, out.Close())
}

func writeBatches(ctx context.Context, w *segment.Writer, batches iter.Seq[*batch.Batch]) error {
	for rows := range batches {
		if err := cmp.Or(ctx.Err(), w.Write(rows)); err != nil {
			return err
		}
	}
	return nil
}

func writeByCopy(ctx context.Context, db *duck.DB, query, path string) (int64, error) {
	// Large dictionaries and Bloom filters take longer to make than the fold did.
	written, err := db.Query(ctx, fmt.Sprintf("COPY (%s) TO %s (FORMAT parquet, COMPRESSION snappy, DICTIONARY_SIZE_LIMIT 2048, WRITE_BLOOM_FILTER false)",
		query, schema.QuoteText(path)))
	if err != nil {
		return 0, err
	}
	defer written.Close()
	return written.First().Int(), nil
}
