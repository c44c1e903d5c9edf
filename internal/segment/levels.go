package segment

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/rle"

	"github.com/freshetdb/freshet/internal/batch"
)

// shred starts the data page with a column's repetition and definition levels. It returns how many
// there are, and the leaf values that are not NULL.
func (e *encoder) shred(column *batch.Column) (levels int, values *batch.Column, err error) {
	e.page, e.repeats, e.defined = e.page[:0], e.repeats[:0], e.defined[:0]
	depth, leaf := 0, column
	for ; leaf.Child != nil; leaf = leaf.Child {
		depth++
	}
	if depth == 0 {
		return column.Len(), e.withoutNulls(leaf), e.appendDefined(column.Len(), column.Nulls)
	}
	for row := range column.Len() {
		e.walk(column, row, 0, 0)
	}
	if err := e.appendLevels(e.repeats, depth); err != nil {
		return 0, nil, err
	}
	return len(e.defined), e.withoutNulls(leaf), e.appendLevels(e.defined, 2*depth+1)
}

// appendDefined appends the levels of a column that is no list.
func (e *encoder) appendDefined(rows int, nulls []uint32) error {
	if len(nulls) == 0 || len(nulls) == rows {
		run := append(binary.AppendUvarint(e.scratch[:0], uint64(rows)<<1), byte(1-min(len(nulls), 1)))
		e.page = append(binary.LittleEndian.AppendUint32(e.page, uint32(len(run))), run...)
		return nil
	}
	e.defined = resize(e.defined, rows)
	for row := range e.defined {
		e.defined[row] = 1
	}
	for _, row := range nulls {
		e.defined[row] = 0
	}
	return e.appendLevels(e.defined, 1)
}

// walk gives levels to one value at a depth of nesting. Each list adds two: it is not NULL, and not empty.
func (e *encoder) walk(column *batch.Column, row int, depth, repeat uint8) {
	defined := 2 * depth
	if !column.IsNull(row) {
		defined++
	}
	if column.Child == nil || column.Start(row) == int(column.Ends[row]) {
		e.repeats, e.defined = append(e.repeats, repeat), append(e.defined, defined)
		return
	}
	for element := column.Start(row); element < int(column.Ends[row]); element++ {
		e.walk(column.Child, element, depth+1, repeat)
		repeat = depth + 1
	}
}

func (e *encoder) appendLevels(levels []uint8, most int) (err error) {
	encoding := rle.Encoding{BitWidth: bits.Len(uint(most))}
	e.scratch, err = encoding.EncodeLevels(e.scratch[:0], levels)
	e.page = append(binary.LittleEndian.AppendUint32(e.page, uint32(len(e.scratch))), e.scratch...)
	return err
}

func (e *encoder) withoutNulls(column *batch.Column) *batch.Column {
	if len(column.Nulls) == 0 {
		return column
	}
	// A NULL string has no bytes, so the others' can be shared.
	e.dense = batch.Column{
		Type: column.Type, Layout: column.Layout, Bytes: column.Bytes,
		Ints: dropRows(e.dense.Ints, column.Ints, column.Nulls), Floats: dropRows(e.dense.Floats, column.Floats, column.Nulls),
		Wides: dropRows(e.dense.Wides, column.Wides, column.Nulls), Ends: dropRows(e.dense.Ends, column.Ends, column.Nulls),
	}
	return &e.dense
}

func dropRows[T any](kept, values []T, rows []uint32) []T {
	kept = kept[:0]
	if len(values) == 0 || len(values) == len(rows) {
		return kept
	}
	var from uint32
	for _, row := range rows {
		if row > from {
			kept = append(kept, values[from:row]...)
		}
		from = row + 1
	}
	return append(kept, values[from:]...)
}

func resize[T any](values []T, n int) []T { return slices.Grow(values[:0], n)[:n] }

// doubled makes room for more values. Append would grow by a quarter, and so copy them many times.
func doubled[T any](values []T, more int) []T {
	if len(values)+more <= cap(values) {
		return values
	}
	return slices.Grow(values, max(more, len(values)))
}
