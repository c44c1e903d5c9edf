package view

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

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
	var plain []schema.Column
	for i, column := range columns {
		values[i] = fmt.Sprintf("%[1]s::%[2]s AS %[1]s", schema.QuoteName(column.Name), column.InFile)
		if known, err := schema.ParseType(column.InFile); err == nil {
			plain = append(plain, schema.Column{Name: column.Name, Type: known})
		}
	}
	query = fmt.Sprintf("SELECT %s FROM (%s)", strings.Join(values, ", "), query)
	if key := f.sortKey(); key >= 0 {
		// In the order of a key, a filter on it skips most row groups.
		query += fmt.Sprintf(" ORDER BY %d", key+1)
	}
	if !f.Plan.Grouped && len(plain) == len(columns) {
		rows, err = writeAsSegment(ctx, db, query, plain, path)
	} else {
		rows, err = writeByCopy(ctx, db, query, path)
	}
	if err != nil {
		return 0, placeless(err)
	}
	return rows, nil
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

// writeAsSegment is the quicker way, but takes only the types that a stream may have.
func writeAsSegment(ctx context.Context, db *duck.DB, query string, columns []schema.Column, path string) (int64, error) {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return 0, err
	}
	w := segment.NewWriter(out, columns, segment.Quick)
	err = db.Each(ctx, query, func(table *duck.Table) error {
		for rows := range table.Batches(columns) {
			if err := w.Write(rows); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = w.Close()
	}
	return w.Rows(), errors.Join(err, out.Close())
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
