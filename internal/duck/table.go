package duck

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/freshetdb/freshet/internal/room"
)

// Table is an immutable result in DuckDB's memory. It is freed when Close has been called once more than Share.
type Table struct {
	columns []Column
	shapes  []*shape
	types   []capi.LogicalType
	chunks  []chunk
	rows    int
	bytes   int64
	shares  atomic.Int32
	// typeShares counts the tables that have the same types, beyond the first.
	typeShares *atomic.Int32
	indexes    indexes
}

type chunk struct {
	handle capi.DataChunk
	rows   int
	roomy  bool // made by us, so known to have room for chunkRows
}

// Columns describes the table.
func (t *Table) Columns() []Column { return t.columns }

// Len counts the rows.
func (t *Table) Len() int { return t.rows }

// Size is the bytes that the values take.
func (t *Table) Size() int64 { return t.bytes }

// Share keeps the table for one more Close.
func (t *Table) Share() *Table {
	t.shares.Add(1)
	return t
}

// Close gives up one share of the table.
func (t *Table) Close() {
	if t.shares.Add(-1) >= 0 {
		return
	}
	for i := range t.chunks {
		capi.DestroyDataChunk(&t.chunks[i].handle)
	}
	if t.typeShares.Add(-1) >= 0 {
		return
	}
	for i := range t.types {
		capi.DestroyLogicalType(&t.types[i])
	}
}

// Run is a table's rows from one chunk to another.
type Run struct {
	Table    *Table
	From, To int
}

// Whole is all of a table's rows.
func (t *Table) Whole() Run { return Run{t, 0, len(t.chunks)} }

// Chunks visits the rows of each chunk in turn.
func (t *Table) Chunks() iter.Seq2[int, iter.Seq[Row]] {
	return func(yield func(int, iter.Seq[Row]) bool) {
		for i := range t.chunks {
			if !yield(i, Run{t, i, i + 1}.rows()) {
				return
			}
		}
	}
}

// Row is valid until its table is closed.
type Row struct {
	vectors []vector
	index   int
}

// Value returns a column's value.
func (r Row) Value(column int) Value { return Value{&r.vectors[column], r.index} }

// Rows visits the rows in order.
func (t *Table) Rows() iter.Seq[Row] { return t.Whole().rows() }

func (r Run) rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for _, chunk := range r.Table.chunks[r.From:r.To] {
			vectors := r.Table.read(chunk.handle)
			for index := range chunk.rows {
				if !yield(Row{vectors, index}) {
					return
				}
			}
		}
	}
}

// First returns the first value of a table that has a row.
func (t *Table) First() Value { return Row{t.read(t.chunks[0].handle), 0}.Value(0) }

func (t *Table) read(handle capi.DataChunk) []vector {
	vectors := make([]vector, len(t.shapes))
	for i, s := range t.shapes {
		vectors[i] = readVector(capi.DataChunkGetVector(handle, capi.IdxT(i)), s)
	}
	return vectors
}

// collect reads a result until it ends or more than maxBytes have been read. If the table is to be kept, it counts against the claim of ctx.
func collect(ctx context.Context, result *capi.Result, maxBytes int64, kept bool) (*Table, error) {
	t := &Table{typeShares: new(atomic.Int32)}
	for i := range capi.ColumnCount(result) {
		logical := capi.ColumnLogicalType(result, i)
		s := shapeOf(logical)
		t.types, t.shapes = append(t.types, logical), append(t.shapes, s)
		t.columns = append(t.columns, s.column(capi.ColumnName(result, i)))
	}
	p, fetch := paceOf(ctx), func() capi.DataChunk { return capi.FetchChunk(*result) }
	for handle := inTurn(p, fetch); handle.Ptr != nil; handle = inTurn(p, fetch) {
		if t.add(handle); t.bytes > maxBytes {
			return t, nil
		}
		if !kept {
			continue
		}
		if err := room.Need(ctx, t.bytes); err != nil {
			t.Close()
			return nil, err
		}
	}
	if report := capi.ResultError(result); report != "" {
		t.Close()
		return nil, explain(ctx, report)
	}
	return t, nil
}

// add takes over a chunk. One that fits in the last is copied there, since each reserves room for chunkRows.
func (t *Table) add(handle capi.DataChunk) {
	rows := int(capi.DataChunkGetSize(handle))
	t.rows += rows
	t.bytes += t.sizeOf(chunk{handle: handle, rows: rows})
	if len(t.chunks) == 0 || t.chunks[len(t.chunks)-1].rows+rows > chunkRows {
		t.chunks = append(t.chunks, chunk{handle: handle, rows: rows})
		return
	}
	last := &t.chunks[len(t.chunks)-1]
	if !last.roomy {
		roomy := chunk{handle: capi.CreateDataChunk(t.types), roomy: true}
		roomy.absorb(last.handle, last.rows)
		*last = roomy
	}
	last.absorb(handle, rows)
}

func (t *Table) sizeOf(c chunk) (bytes int64) {
	for _, v := range t.read(c.handle) {
		bytes += v.size(c.rows)
	}
	return bytes
}

// emptyLike starts a table with the columns of another, and keeps nothing else of it.
func emptyLike(other *Table) *Table {
	other.typeShares.Add(1)
	return &Table{columns: other.columns, shapes: other.shapes, types: other.types, typeShares: other.typeShares}
}

// absorb moves the rows of another chunk to the end of this one.
func (c *chunk) absorb(source capi.DataChunk, rows int) {
	defer capi.DestroyDataChunk(&source)
	every := make([]capi.SelT, rows)
	for row := range every {
		every[row] = capi.SelT(row)
	}
	c.copyRows(source, every)
}

// copyRows appends some rows of another chunk.
func (c *chunk) copyRows(source capi.DataChunk, rows []capi.SelT) {
	count := capi.IdxT(len(rows))
	selection := capi.CreateSelectionVector(count)
	defer capi.DestroySelectionVector(&selection)
	copy(unsafe.Slice(capi.SelectionVectorGetDataPtr(selection), count), rows)
	for i := range capi.DataChunkGetColumnCount(source) {
		capi.VectorCopySel(capi.DataChunkGetVector(source, i), capi.DataChunkGetVector(c.handle, i), selection, count, 0, capi.IdxT(c.rows))
	}
	c.rows += len(rows)
	capi.DataChunkSetSize(c.handle, capi.IdxT(c.rows))
}

// Printable returns a share of a table, or else a copy in which DuckDB has spelled the rare types that Value cannot.
func (db *DB) Printable(ctx context.Context, t *Table) (*Table, error) {
	if !slices.ContainsFunc(t.shapes, (*shape).foreign) {
		return t.Share(), nil
	}
	names, values := make([]string, len(t.shapes)), make([]string, len(t.shapes))
	for i, s := range t.shapes {
		names[i] = fmt.Sprintf("c%d", i)
		switch {
		case !s.foreign():
			values[i] = names[i]
		case len(s.children) > 0 || s.id == capi.TypeVariant:
			values[i] = names[i] + "::JSON"
		default:
			values[i] = names[i] + "::VARCHAR"
		}
	}
	loan := lendRuns(names, []Run{t.Whole()})
	defer loan.Close()
	spelled, err := db.Query(ctx, "SELECT "+strings.Join(values, ", ")+" FROM "+loan.From())
	if err != nil {
		return nil, err
	}
	spelled.columns = t.columns
	return spelled, nil
}
