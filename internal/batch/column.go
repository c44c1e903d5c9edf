package batch

import (
	"slices"

	"github.com/freshetdb/freshet/internal/schema"
)

// Layout says which slices of a Column hold its values.
type Layout uint8

// The layouts.
const (
	// Ints holds booleans (0 or 1), integers up to 64 bits (UBIGINT by its bits), unscaled decimals of
	// up to 18 digits, dates (days since 1970), and times and timestamps (microseconds).
	Ints Layout = iota
	// Floats holds DOUBLE, and FLOAT widened exactly.
	Floats
	// Wides holds HUGEINT, longer unscaled decimals, and UUIDs (first byte highest).
	Wides
	// Strings holds TEXT and JSON, which are valid UTF-8, and BLOB.
	Strings
	// Lists holds lists, whose elements are the rows of Child.
	Lists
)

// LayoutOf returns how values of a type are held.
func LayoutOf(t schema.Type) Layout {
	switch {
	case t.Kind == schema.Float, t.Kind == schema.Double:
		return Floats
	case t.Kind == schema.HugeInt, t.Kind == schema.UUID, t.Kind == schema.Decimal && t.Precision > 18:
		return Wides
	case t.Kind == schema.Text, t.Kind == schema.Blob, t.Kind == schema.JSON:
		return Strings
	case t.Kind == schema.List:
		return Lists
	default:
		return Ints
	}
}

// Column holds one value for each row. A NULL row holds a zero or empty value and is listed in Nulls.
type Column struct {
	Type   schema.Type
	Layout Layout

	Ints   []int64
	Floats []float64
	Wides  []Int128
	// Ends[i] is where row i ends in Bytes or Child. It starts where the row before it ends.
	Ends  []uint32
	Bytes []byte
	Child *Column

	// Nulls lists the NULL rows in rising order.
	Nulls []uint32
}

// NewColumn returns an empty column.
func NewColumn(t schema.Type) *Column {
	c := &Column{Type: t, Layout: LayoutOf(t)}
	if c.Layout == Lists {
		c.Child = NewColumn(*t.Elem)
	}
	return c
}

// Len counts the rows.
func (c *Column) Len() int { return len(c.Ints) + len(c.Floats) + len(c.Wides) + len(c.Ends) }

// Size is the bytes that the values take.
func (c *Column) Size() int {
	size := 8*(len(c.Ints)+len(c.Floats)) + 16*len(c.Wides) + 4*(len(c.Ends)+len(c.Nulls)) + len(c.Bytes)
	if c.Child != nil {
		size += c.Child.Size()
	}
	return size
}

// Start is where a row starts in Bytes or Child. The row may be Len.
func (c *Column) Start(row int) int {
	if row == 0 {
		return 0
	}
	return int(c.Ends[row-1])
}

// String returns a row of a Strings column, without copying.
func (c *Column) String(row int) []byte { return c.Bytes[c.Start(row):c.Ends[row]] }

// NullsIn lists the NULL rows in [from, to).
func (c *Column) NullsIn(from, to int) []uint32 {
	first, _ := slices.BinarySearch(c.Nulls, uint32(from))
	last, _ := slices.BinarySearch(c.Nulls, uint32(to))
	return c.Nulls[first:last]
}

// IsNull reports whether a row is NULL.
func (c *Column) IsNull(row int) bool { return len(c.NullsIn(row, row+1)) > 0 }

// AppendString adds a row to a Strings column.
func (c *Column) AppendString(value []byte) {
	c.Bytes = append(c.Bytes, value...)
	c.Ends = append(c.Ends, uint32(len(c.Bytes)))
}

// EndList adds a row to a Lists column, of the elements added to Child since the last row.
func (c *Column) EndList() { c.Ends = append(c.Ends, uint32(c.Child.Len())) }

// AppendNull adds a NULL row.
func (c *Column) AppendNull() {
	rows := c.Len()
	c.Nulls = append(c.Nulls, uint32(rows))
	switch c.Layout {
	case Ints:
		c.Ints = append(c.Ints, 0)
	case Floats:
		c.Floats = append(c.Floats, 0)
	case Wides:
		c.Wides = append(c.Wides, Int128{})
	case Strings, Lists:
		c.Ends = append(c.Ends, uint32(c.Start(rows)))
	}
}

// AppendNulls adds so many NULL rows.
func (c *Column) AppendNulls(count int) {
	if c.Layout != Strings {
		for range count {
			c.AppendNull()
		}
		return
	}
	for row, end, last := len(c.Ends), uint32(c.Start(len(c.Ends))), len(c.Ends)+count; row < last; row++ {
		c.Nulls, c.Ends = append(c.Nulls, uint32(row)), append(c.Ends, end)
	}
}

// AppendRange adds rows [from, to) of a column of the same type.
func (c *Column) AppendRange(source *Column, from, to int) {
	rows := c.Len()
	for _, row := range source.NullsIn(from, to) {
		c.Nulls = append(c.Nulls, row-uint32(from)+uint32(rows))
	}
	switch c.Layout {
	case Ints:
		c.Ints = append(c.Ints, source.Ints[from:to]...)
	case Floats:
		c.Floats = append(c.Floats, source.Floats[from:to]...)
	case Wides:
		c.Wides = append(c.Wides, source.Wides[from:to]...)
	case Strings, Lists:
		start, end := source.Start(from), source.Start(to)
		shift := uint32(c.Start(rows) - start)
		c.Ends = append(c.Ends, source.Ends[from:to]...)
		for i := rows; i < len(c.Ends); i++ {
			c.Ends[i] += shift
		}
		if c.Layout == Strings {
			c.Bytes = append(c.Bytes, source.Bytes[start:end]...)
		} else {
			c.Child.AppendRange(source.Child, start, end)
		}
	}
}

// Truncate keeps the first rows, and drops any bytes or elements of an unfinished row.
func (c *Column) Truncate(rows int) {
	c.Nulls = c.Nulls[:len(c.NullsIn(0, rows))]
	switch c.Layout {
	case Ints:
		c.Ints = c.Ints[:rows]
	case Floats:
		c.Floats = c.Floats[:rows]
	case Wides:
		c.Wides = c.Wides[:rows]
	case Strings:
		c.Bytes, c.Ends = c.Bytes[:c.Start(rows)], c.Ends[:rows]
	case Lists:
		c.Child.Truncate(c.Start(rows))
		c.Ends = c.Ends[:rows]
	}
}
