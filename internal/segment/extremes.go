package segment

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/schema"
)

// longestBound keeps long text out of footers and the catalog.
const longestBound = 48

// extremes gathers a lower and an upper bound of each row group, in DuckDB's order.
type extremes struct {
	values *batch.Column
	// endless says that some text was too long to keep, and that no short text comes after it.
	endless bool
}

// add takes a row group's values, none NULL, and returns their statistics for Parquet, if they have any.
func (x *extremes) add(values *batch.Column) (least, greatest []byte) {
	kind := values.Type.Kind
	if values.Len() == 0 || kind == schema.Blob || kind == schema.JSON {
		return nil, nil
	}
	low, high := findExtremes(values)
	if kind == schema.Text {
		return x.addText(values.String(low), values.String(high))
	}
	x.values.AppendRange(values, low, low+1)
	x.values.AppendRange(values, high, high+1)
	switch {
	case kind == schema.HugeInt: // its digits sort differently
		return nil, nil
	case values.Layout != batch.Floats:
		return appendPlain(nil, values, low, low+1), appendPlain(nil, values, high, high+1)
	case math.IsNaN(values.Floats[high]): // Parquet's bounds leave NaN out, so a reader would skip it
		return nil, nil
	default:
		// Parquet wants a zero bound to take in both zeros.
		zeros := batch.Column{Type: values.Type, Layout: batch.Floats, Floats: []float64{-(0 - values.Floats[low]), values.Floats[high] + 0}}
		return appendPlain(nil, &zeros, 0, 1), appendPlain(nil, &zeros, 1, 2)
	}
}

func (x *extremes) addText(low, high []byte) (least, greatest []byte) {
	least, greatest = textBelow(low), textAbove(high)
	x.values.AppendString(least)
	if greatest == nil {
		x.endless = true
		return nil, nil
	}
	x.values.AppendString(greatest)
	return least, greatest
}

// textBelow copies as much of the start of a text as a bound may hold.
func textBelow(text []byte) []byte {
	end := min(len(text), longestBound)
	for end > 0 && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	return append([]byte{}, text[:end]...)
}

// textAbove returns a short text that does not sort before the given one, or nil if there is none.
func textAbove(text []byte) []byte {
	bound := textBelow(text)
	if len(bound) == len(text) {
		return bound
	}
	for len(bound) > 0 {
		last, size := utf8.DecodeLastRune(bound)
		bound = bound[:len(bound)-size]
		for next := last + 1; next <= utf8.MaxRune; next++ {
			if utf8.ValidRune(next) {
				return utf8.AppendRune(bound, next)
			}
		}
	}
	return nil
}

func (x *extremes) appendTo(column *batch.Column) {
	if x.values.Len() == 0 {
		column.AppendNull()
		column.AppendNull()
		return
	}
	low, high := findExtremes(x.values)
	column.AppendRange(x.values, low, low+1)
	if x.endless {
		column.AppendNull()
	} else {
		column.AppendRange(x.values, high, high+1)
	}
}

// findExtremes returns the rows of the least and the greatest value.
func findExtremes(values *batch.Column) (low, high int) {
	switch values.Layout {
	case batch.Ints:
		return extremeInts(values.Ints, signFlip(values.Type.Kind == schema.UBigInt))
	case batch.Floats:
		return extremeFloats(values.Floats)
	case batch.Wides:
		flip := signFlip(values.Type.Kind == schema.UUID)
		return extremeRows(values.Len(), func(a, b int) int {
			return cmp.Or(cmp.Compare(values.Wides[a].Hi^flip, values.Wides[b].Hi^flip), cmp.Compare(values.Wides[a].Lo, values.Wides[b].Lo))
		})
	default:
		return extremeStrings(values)
	}
}

// extremeStrings passes over most values by their first bytes.
func extremeStrings(values *batch.Column) (low, high int) {
	least, greatest := values.String(0), values.String(0)
	leastStart, greatestStart := startOf(least), startOf(greatest)
	var from uint32
	for row, end := range values.Ends {
		value := values.Bytes[from:end]
		start := startOf(value)
		if from = end; start > leastStart && start < greatestStart {
			continue
		}
		if start <= leastStart && bytes.Compare(value, least) < 0 {
			low, least, leastStart = row, value, start
		}
		if start >= greatestStart && bytes.Compare(value, greatest) > 0 {
			high, greatest, greatestStart = row, value, start
		}
	}
	return low, high
}

// startOf is in the order of the texts, but for ties.
func startOf(text []byte) uint64 {
	if len(text) >= 8 {
		return binary.BigEndian.Uint64(text)
	}
	var padded [8]byte
	copy(padded[:], text)
	return binary.BigEndian.Uint64(padded[:])
}

// signFlip is the mask that makes a signed comparison order unsigned words.
func signFlip(unsigned bool) int64 {
	if unsigned {
		return math.MinInt64
	}
	return 0
}

func extremeInts(values []int64, flip int64) (low, high int) {
	least, greatest := values[0]^flip, values[0]^flip
	for row, value := range values {
		if value ^= flip; value < least {
			least, low = value, row
		}
		if value > greatest {
			greatest, high = value, row
		}
	}
	return low, high
}

func extremeFloats(values []float64) (low, high int) {
	low = max(0, slices.IndexFunc(values, func(value float64) bool { return !math.IsNaN(value) }))
	least, greatest := values[low], values[0]
	for row, value := range values {
		if value < least {
			least, low = value, row
		}
		if value > greatest || math.IsNaN(value) {
			greatest, high = value, row
		}
	}
	return low, high
}

func extremeRows(rows int, compare func(a, b int) int) (low, high int) {
	for row := range rows {
		if compare(row, low) < 0 {
			low = row
		} else if compare(row, high) > 0 {
			high = row
		}
	}
	return low, high
}
