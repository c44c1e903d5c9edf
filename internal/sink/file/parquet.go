package file

import (
	"io"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/decode/cell"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/segment"
	"github.com/freshetdb/freshet/internal/sink"
)

// rowsAtOnce go to the writer together.
const rowsAtOnce = 4096

func encodeParquet(out io.Writer, layout *sink.Layout, rows []sink.Row, commit int64) error {
	clock, err := cell.NewClock("", "")
	if err != nil {
		return err
	}
	columns := fileColumns(layout)
	readers := make([]valueReader, len(layout.Columns))
	for i := range readers {
		columns[i].Type = inParquet(columns[i].Type)
		readers[i].Reader = cell.NewReader(columns[i].Type.Innermost(), cell.Point, clock)
	}
	file, some := segment.NewWriter(out, columns, segment.Compact), batch.New(columns)
	for chunk := range slices.Chunk(rows, rowsAtOnce) {
		some.Truncate(0)
		for _, row := range chunk {
			for i, value := range row.Values {
				if err := readers[i].append(some.Columns[i], value); err != nil {
					return fault.New(fault.BadData, "column %s cannot go in a Parquet file: %.80s %v", columns[i].Name, value.JSON, err)
				}
			}
			added := some.Columns[len(readers):]
			added[0].Ints, added[1].Ints = append(added[0].Ints, commit), append(added[1].Ints, int64(row.Diff))
		}
		if err := file.Write(some); err != nil {
			return err
		}
	}
	return file.Close()
}

// inParquet makes a HUGEINT, which is what a sum of integers is, a number that others can read.
func inParquet(t schema.Type) schema.Type {
	switch t.Kind {
	case schema.HugeInt:
		return schema.Type{Kind: schema.Decimal, Precision: schema.MaxPrecision}
	case schema.List:
		return schema.ListOf(inParquet(*t.Elem))
	default:
		return t
	}
}

// valueReader fills one column. Its Reader is for the innermost type.
type valueReader struct {
	cell.Reader
	spelled []byte
}

// append reads times itself, since a result can have some that no stream would take.
func (r *valueReader) append(column *batch.Column, value sink.Value) error {
	if value.IsNull() {
		column.AppendNull()
		return nil
	}
	switch column.Type.Kind {
	case schema.Date, schema.Time, schema.Timestamp, schema.TimestampTZ:
		column.Ints = append(column.Ints, value.SinceEpoch())
	case schema.List:
		for _, element := range value.Elements() {
			if err := r.append(column.Child, element); err != nil {
				return err
			}
		}
		column.EndList()
	default:
		r.spelled = append(r.spelled[:0], value.JSON...)
		return r.JSON(column, r.spelled)
	}
	return nil
}
