package duck

import (
	"iter"
	"sync/atomic"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/schema"
)

// NewTable copies a batch into a table. It needs no DB.
func NewTable(columns []schema.Column, rows *batch.Batch) *Table {
	t := &Table{typeShares: new(atomic.Int32)}
	for _, column := range columns {
		s := shapeOfType(column.Type)
		t.shapes, t.types = append(t.shapes, s), append(t.types, s.logicalType())
		t.columns = append(t.columns, s.column(column.Name))
	}
	for from := 0; len(columns) > 0 && from < rows.Len(); from += chunkRows {
		to, handle := min(from+chunkRows, rows.Len()), capi.CreateDataChunk(t.types)
		for i, column := range rows.Columns {
			writeVector(capi.DataChunkGetVector(handle, capi.IdxT(i)), t.shapes[i], column, from, to)
		}
		capi.DataChunkSetSize(handle, capi.IdxT(to-from))
		t.add(handle)
	}
	return t
}

// Batches visits the rows in batches of columns with exactly the table's types. Each is valid until the next.
func (t *Table) Batches(columns []schema.Column) iter.Seq[*batch.Batch] {
	return func(yield func(*batch.Batch) bool) {
		rows := batch.New(columns)
		for _, chunk := range t.chunks {
			rows.Truncate(0)
			for i, v := range t.read(chunk.handle) {
				v.appendTo(rows.Columns[i], 0, chunk.rows)
			}
			if !yield(rows) {
				return
			}
		}
	}
}

func (v *vector) appendTo(column *batch.Column, from, to int) {
	if column.Layout == batch.Ints && v.bytes == 8 && v.validity == nil {
		column.Ints = append(column.Ints, unsafe.Slice((*int64)(v.data), to)[from:]...)
		return
	}
	for row := from; row < to; row++ {
		if v.isNull(row) {
			column.AppendNull()
			continue
		}
		switch column.Layout {
		case batch.Ints:
			column.Ints = append(column.Ints, v.integer(row))
		case batch.Floats:
			column.Floats = append(column.Floats, v.float(row))
		case batch.Wides:
			column.Wides = append(column.Wides, v.wide(row))
		case batch.Strings:
			column.AppendString(v.text(row))
		case batch.Lists:
			first, end := v.span(row)
			v.members[0].appendTo(column.Child, first, end)
			column.EndList()
		}
	}
}

// writeVector fills a vector with rows [from, to) of a column.
func writeVector(out capi.Vector, s *shape, column *batch.Column, from, to int) {
	data := capi.VectorGetData(out)
	switch {
	case column.Layout == batch.Ints && s.bytes == 1:
		convert[int8](data, column.Ints[from:to])
	case column.Layout == batch.Ints && s.bytes == 2:
		convert[int16](data, column.Ints[from:to])
	case column.Layout == batch.Ints && s.bytes == 4:
		convert[int32](data, column.Ints[from:to])
	case column.Layout == batch.Ints:
		convert[int64](data, column.Ints[from:to])
	case s.id == capi.TypeFloat:
		convert[float32](data, column.Floats[from:to])
	case s.id == capi.TypeDouble:
		convert[float64](data, column.Floats[from:to])
	case column.Layout == batch.Wides:
		for i, value := range column.Wides[from:to] {
			*slot[batch.Int128](data, i) = s.flipUUID(value)
		}
	case column.Layout == batch.Strings:
		for i := range to - from {
			if text := column.String(from + i); len(text) > inlineBytes {
				capi.UnsafeVectorAssignStringElementLen(out, capi.IdxT(i), text)
			} else {
				short := stringSlot{length: uint32(len(text))}
				copy(short.inline[:], text)
				*slot[stringSlot](data, i) = short
			}
		}
	case column.Layout == batch.Lists:
		first, end := column.Start(from), column.Start(to)
		for i := range to - from {
			start := column.Start(from + i)
			*slot[listSlot](data, i) = listSlot{uint64(start - first), uint64(column.Start(from+i+1) - start)}
		}
		capi.ListVectorReserve(out, capi.IdxT(end-first))
		capi.ListVectorSetSize(out, capi.IdxT(end-first))
		writeVector(capi.ListVectorGetChild(out), s.children[0], column.Child, first, end)
	}
	if nulls := column.NullsIn(from, to); len(nulls) > 0 {
		capi.VectorEnsureValidityWritable(out)
		validity := capi.VectorGetValidity(out)
		for _, null := range nulls {
			row := int(null) - from
			*slot[uint64](validity, row/64) &^= 1 << (row % 64)
		}
	}
}

func convert[To int8 | int16 | int32 | int64 | float32 | float64, From int64 | float64](data unsafe.Pointer, values []From) {
	converted := unsafe.Slice((*To)(data), len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
}
