package duck

import (
	"iter"
	"slices"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/schema"
)

// Choice is some rows of tables with the same columns. It copies nothing, and is good until one of them is closed.
type Choice struct {
	tables  []*Table
	chunks  []chunk
	vectors [][]vector
	// rows are numbered as a chunk's place times chunkRows, plus the place in it.
	rows []uint32
	// all counts the rows of the tables.
	all int
}

// Choose takes every row of one or more tables.
func Choose(tables ...*Table) *Choice {
	c := &Choice{tables: tables}
	for _, t := range tables {
		c.chunks, c.all = append(c.chunks, t.chunks...), c.all+t.rows
	}
	c.rows = make([]uint32, 0, c.all)
	for i, source := range c.chunks {
		c.vectors = append(c.vectors, tables[0].read(source.handle))
		for row := range source.rows {
			c.rows = append(c.rows, uint32(i*chunkRows+row))
		}
	}
	return c
}

// Len counts the rows.
func (c *Choice) Len() int { return len(c.rows) }

// Columns describes them.
func (c *Choice) Columns() []Column { return c.tables[0].columns }

func (c *Choice) at(number uint32, column int) (*vector, int) {
	return &c.vectors[number>>chunkBits][column], int(number) & (chunkRows - 1)
}

// Integers visits the values of a column of integers.
func (c *Choice) Integers(column int) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for _, number := range c.rows {
			if v, row := c.at(number, column); !yield(v.integer(row)) {
				return
			}
		}
	}
}

// Table returns the rows, in the order of their tables, for the caller to close.
func (c *Choice) Table() *Table {
	if len(c.tables) == 1 && len(c.rows) == c.all {
		return c.tables[0].Share()
	}
	t := emptyLike(c.tables[0])
	numbers, rows := slices.Sorted(slices.Values(c.rows)), []capi.SelT(nil)
	for len(numbers) > 0 {
		at := numbers[0] >> chunkBits
		for rows = rows[:0]; len(numbers) > 0 && numbers[0]>>chunkBits == at; numbers = numbers[1:] {
			rows = append(rows, capi.SelT(int(numbers[0])&(chunkRows-1)))
		}
		t.appendRows(c.chunks[at], rows)
	}
	for _, own := range t.chunks {
		t.bytes += t.sizeOf(own)
	}
	return t
}

// Batches is Table.Batches, in the order of the choice.
func (c *Choice) Batches(columns []schema.Column) iter.Seq[*batch.Batch] {
	return func(yield func(*batch.Batch) bool) {
		rows := batch.New(columns)
		for numbers := range slices.Chunk(c.rows, chunkRows) {
			rows.Truncate(0)
			for i, column := range rows.Columns {
				c.gather(column, i, numbers)
			}
			if !yield(rows) {
				return
			}
		}
	}
}

func (c *Choice) gather(into *batch.Column, column int, numbers []uint32) {
	for len(numbers) > 0 {
		v, row := c.at(numbers[0], column)
		run := 1
		for run < len(numbers) && numbers[run] == numbers[0]+uint32(run) && row+run < chunkRows {
			run++
		}
		v.appendTo(into, row, row+run)
		numbers = numbers[run:]
	}
}
