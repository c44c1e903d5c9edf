package duck

import (
	"cmp"
	"maps"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// Ranking picks the first N rows of each partition. DuckDB would sort them all, where a small heap for each partition will do.
// Its columns are Rankable.
type Ranking struct {
	Partition []int
	Orders    []Order
	N         int64
	// Ties also keeps the rows that are level with the last one picked.
	Ties bool
}

// Order is a column to sort by.
type Order struct {
	Column                 int
	Descending, NullsFirst bool
}

// Rankable reports whether a Choice can compare the column's values as DuckDB does.
func (c Column) Rankable() bool { return c.keyable || c.Type == "DOUBLE" || c.Type == "FLOAT" }

// words stand for the values of some columns: rows compare as their words do, one slice after the other.
type words [][]uint64

func (w words) compare(a, b int32) int {
	for _, word := range w {
		if word[a] != word[b] {
			return cmp.Compare(word[a], word[b])
		}
	}
	return 0
}

const signBit = 1 << 63

// words gives those of one column. Unless ordered, they need only tell its values apart.
func (c *Choice) words(by Order, ordered bool) words {
	s := c.tables[0].shapes[by.Column]
	var w words
	switch {
	case s.id == capi.TypeVarchar || s.id == capi.TypeBlob:
		w = words{c.numberTexts(by.Column, ordered)}
	case s.id == capi.TypeFloat || s.id == capi.TypeDouble:
		w = words{c.word(by.Column, func(v *vector, row int) uint64 { return floatWord(v.float(row)) })}
	case s.id == capi.TypeUBigInt:
		w = words{c.word(by.Column, func(v *vector, row int) uint64 { return *slot[uint64](v.data, row) })}
	case s.bytes == 16:
		w = words{
			c.word(by.Column, func(v *vector, row int) uint64 { return *slot[uint64](v.data, 2*row+1) ^ signBit }),
			c.word(by.Column, func(v *vector, row int) uint64 { return *slot[uint64](v.data, 2*row) }),
		}
	default:
		w = words{c.word(by.Column, func(v *vector, row int) uint64 { return uint64(v.integer(row)) ^ signBit })}
	}
	if by.Descending {
		w.invert()
	}
	if !slices.ContainsFunc(c.vectors, func(chunk []vector) bool { return chunk[by.Column].validity != nil }) {
		return w
	}
	present := words{c.word(by.Column, func(*vector, int) uint64 { return 1 })}
	if !by.NullsFirst {
		present.invert()
	}
	return append(present, w...)
}

func (w words) invert() {
	for _, word := range w {
		for i := range word {
			word[i] = ^word[i]
		}
	}
}

// word is 0 for NULL.
func (c *Choice) word(column int, of func(v *vector, row int) uint64) []uint64 {
	word := make([]uint64, len(c.rows))
	for i, number := range c.rows {
		if v, row := c.at(number, column); !v.isNull(row) {
			word[i] = of(v, row)
		}
	}
	return word
}

// floatWord makes the zeros equal, and every NaN the greatest.
func floatWord(value float64) uint64 {
	switch {
	case math.IsNaN(value):
		return math.MaxUint64
	case value < 0:
		return ^math.Float64bits(value)
	default:
		return math.Float64bits(value) | signBit
	}
}

func (c *Choice) numberTexts(column int, ordered bool) []uint64 {
	numbers := map[string]uint64{}
	word := c.word(column, func(v *vector, row int) uint64 {
		text := v.text(row)
		number, known := numbers[string(text)]
		if !known {
			number = uint64(len(numbers) + 1)
			numbers[unsafe.String(unsafe.SliceData(text), len(text))] = number
		}
		return number
	})
	if !ordered {
		return word
	}
	places := make([]uint64, len(numbers)+1)
	for place, text := range slices.Sorted(maps.Keys(numbers)) {
		places[numbers[text]] = uint64(place)
	}
	for i, number := range word {
		word[i] = places[number]
	}
	return word
}

// partitions numbers the partition of each of so many rows, and counts the rows of each.
func (w words) partitions(rows int) (of, sizes []int32) {
	of = make([]int32, rows)
	// A slot has the first row of a partition, counted from 1.
	slots := make([]int32, 1<<bits.Len(uint(rows+rows/2)))
	for row := range int32(rows) {
		var hash uint64
		for _, word := range w {
			hash = scattered(hash ^ word[row])
		}
		at := int(hash) & (len(slots) - 1)
		for slots[at] != 0 && w.compare(slots[at]-1, row) != 0 {
			at = (at + 1) & (len(slots) - 1)
		}
		if slots[at] == 0 {
			slots[at], of[row], sizes = row+1, int32(len(sizes)), append(sizes, 0)
		}
		of[row] = of[slots[at]-1]
		sizes[of[row]]++
	}
	return of, sizes
}

// Top leaves the rows that a ranking picks, in the order that they had.
func (c *Choice) Top(r Ranking) *Choice {
	var partition, order words
	for _, column := range r.Partition {
		partition = append(partition, c.words(Order{Column: column}, false)...)
	}
	for _, by := range r.Orders {
		order = append(order, c.words(by, true)...)
	}
	of, sizes := partition.partitions(len(c.rows))
	// Each partition of more than N rows has a heap of its best so far, with the last of those on top.
	starts, filled := make([]int32, len(sizes)), make([]int32, len(sizes))
	var room int32
	for i, size := range sizes {
		if starts[i] = room; int64(size) > r.N {
			room += int32(r.N)
		}
	}
	heaps := make([]int32, room)
	for row, i := range of {
		if int64(sizes[i]) > r.N {
			order.offer(heaps[starts[i]:][:r.N], int(filled[i]), int32(row))
			filled[i]++
		}
	}
	kept := c.rows[:0]
	for row, i := range of {
		if int64(sizes[i]) > r.N {
			if last := heaps[starts[i]]; order.follows(int32(row), last) && (!r.Ties || order.compare(int32(row), last) != 0) {
				continue
			}
		}
		kept = append(kept, c.rows[row])
	}
	c.rows = kept
	return c
}

// follows breaks ties by the rows' places.
func (w words) follows(a, b int32) bool {
	order := w.compare(a, b)
	return order > 0 || order == 0 && a > b
}

// offer adds a row to a heap that has been offered so many, if there is room or it is better than the last.
func (w words) offer(heap []int32, offered int, row int32) {
	at := offered
	if offered < len(heap) {
		for ; at > 0 && w.follows(row, heap[(at-1)/2]); at = (at - 1) / 2 {
			heap[at] = heap[(at-1)/2]
		}
		heap[at] = row
		return
	}
	if w.follows(row, heap[0]) {
		return
	}
	for at = 0; 2*at+1 < len(heap); {
		child := 2*at + 1
		if child+1 < len(heap) && w.follows(heap[child+1], heap[child]) {
			child++
		}
		if w.follows(row, heap[child]) {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at] = row
}

// Sort puts the rows in the order of a Rankable column, and keeps that of equal ones.
func (c *Choice) Sort(column int) *Choice {
	places, next := make([]uint32, len(c.rows)), make([]uint32, len(c.rows))
	for i := range places {
		places[i] = uint32(i)
	}
	// A radix sort, which passes over the digits in which no two rows differ.
	const digitBits, digitMask = 11, 1<<11 - 1
	for _, word := range slices.Backward(c.words(Order{Column: column}, true)) {
		var differing uint64
		for _, value := range word {
			differing |= value ^ word[0]
		}
		for ; differing != 0; differing &^= digitMask << bits.TrailingZeros64(differing) {
			shift := bits.TrailingZeros64(differing)
			var starts [digitMask + 2]uint32
			for _, value := range word {
				starts[value>>shift&digitMask+1]++
			}
			for digit := range digitMask {
				starts[digit+1] += starts[digit]
			}
			for _, place := range places {
				start := &starts[word[place]>>shift&digitMask]
				next[*start] = place
				*start++
			}
			places, next = next, places
		}
	}
	for i, place := range places {
		next[i] = c.rows[place]
	}
	c.rows = next
	return c
}
