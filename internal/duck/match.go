package duck

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/schema"
)

// Bytes returns bytes that are the same just for equal values of one type. It is nil for NULL, and for the
// types where equal values may differ, such as floats.
func (v Value) Bytes() []byte {
	if v.IsNull() || !v.v.comparesByBytes() {
		return nil
	}
	return append([]byte{}, v.v.raw(v.row)...)
}

// Keyable reports whether Value.Bytes works for the column.
func (c Column) Keyable() bool { return c.keyable }

// AppendKey adds a value's Bytes to a key. Keys of columns of the same types are equal just for equal values, NULL too.
func AppendKey(key, value []byte) []byte {
	if value == nil {
		return append(key, 0)
	}
	return append(binary.AppendUvarint(key, uint64(len(value))+1), value...)
}

// AppendKey makes a key of some columns, which are Keyable.
func (r Row) AppendKey(key []byte, columns []int) []byte {
	for _, column := range columns {
		if v := &r.vectors[column]; v.isNull(r.index) {
			key = AppendKey(key, nil)
		} else {
			key = AppendKey(key, v.raw(r.index))
		}
	}
	return key
}

func (s *shape) comparesByBytes() bool {
	return s.id == capi.TypeDecimal || s.id == capi.TypeHugeInt || scalars[s.id].inParquet && s.id != capi.TypeFloat && s.id != capi.TypeDouble && !s.isJSON()
}

func (v *vector) raw(row int) []byte {
	if v.id == capi.TypeVarchar || v.id == capi.TypeBlob {
		return v.text(row)
	}
	return unsafe.Slice((*byte)(unsafe.Add(v.data, row*v.bytes)), v.bytes)
}

// LiteralBytes is Value.Bytes for the commonest constants, with no query: a string for text, and digits for a BIGINT or INTEGER.
func LiteralBytes(literal, columnType string) []byte {
	inner := strings.TrimSuffix(strings.TrimPrefix(literal, "'"), "'")
	if text := strings.ReplaceAll(inner, "''", "'"); columnType == "VARCHAR" && schema.QuoteText(text) == literal {
		return append([]byte{}, text...)
	}
	if number, err := strconv.ParseInt(literal, 10, 64); err == nil && columnType == "BIGINT" {
		return binary.NativeEndian.AppendUint64(nil, uint64(number))
	}
	if number, err := strconv.ParseInt(literal, 10, 32); err == nil && columnType == "INTEGER" {
		return binary.NativeEndian.AppendUint32(nil, uint32(number))
	}
	return nil
}

// mostIndexes bounds the sets of columns by which one table is indexed; the oldest goes.
const mostIndexes = 4

// index chains a table's rows by the hash of some columns. A row's number is its chunk's times chunkRows, plus its
// place there, plus 1.
type index struct {
	columns     []int
	first, next []int32
}

func (x *index) chain(hash uint64) *int32 {
	at, _ := bits.Mul64(hash, uint64(len(x.first)))
	return &x.first[at]
}

// hashKey takes a key that may be one value of eight bytes as a word, which is much quicker.
func hashKey(key []byte) uint64 {
	if len(key) == 9 {
		return scattered(binary.NativeEndian.Uint64(key[1:]))
	}
	return xxh3.Hash(key)
}

type indexes struct {
	mu   sync.Mutex
	kept []*index
}

// indexBy builds an index at its first use.
func (t *Table) indexBy(columns []int) *index {
	t.indexes.mu.Lock()
	defer t.indexes.mu.Unlock()
	for _, known := range t.indexes.kept {
		if slices.Equal(known.columns, columns) {
			return known
		}
	}
	built := &index{columns: columns, first: make([]int32, t.rows+1), next: make([]int32, len(t.chunks)*chunkRows+1)}
	var key []byte
	for c, source := range t.chunks {
		vectors := t.readSome(source, columns)
		first := &vectors[columns[0]]
		isWord := len(columns) == 1 && first.bytes == 8
		for row := range source.rows {
			var hash uint64
			if isWord && !first.isNull(row) {
				hash = scattered(*slot[uint64](first.data, row))
			} else {
				key = Row{vectors, row}.AppendKey(key[:0], columns)
				hash = hashKey(key)
			}
			chain, number := built.chain(hash), int32(c*chunkRows+row+1)
			built.next[number], *chain = *chain, number
		}
	}
	t.indexes.kept = append(t.indexes.kept[max(len(t.indexes.kept)+1-mostIndexes, 0):], built)
	return built
}

func (t *Table) readSome(c chunk, columns []int) []vector {
	vectors := make([]vector, len(t.shapes))
	for _, column := range columns {
		vectors[column] = readVector(capi.DataChunkGetVector(c.handle, capi.IdxT(column)), t.shapes[column])
	}
	return vectors
}

// Keys picks the rows in which some columns have one of some keys.
type Keys struct {
	Columns []int
	Set     map[string]struct{}
}

// Matching copies, in order, the rows of some runs that have some keys. Its cost follows the rows that have them.
func Matching(runs []Run, keys Keys) *Table {
	found := emptyLike(runs[0].Table)
	var rows []capi.SelT
	var key []byte
	for _, run := range runs {
		for numbers := run.candidates(keys); len(numbers) > 0; {
			at := numbers[0] / chunkRows
			vectors := run.Table.readSome(run.Table.chunks[at], keys.Columns)
			for rows = rows[:0]; len(numbers) > 0 && numbers[0]/chunkRows == at; numbers = numbers[1:] {
				key = Row{vectors, numbers[0] % chunkRows}.AppendKey(key[:0], keys.Columns)
				if _, wanted := keys.Set[string(key)]; wanted {
					rows = append(rows, capi.SelT(numbers[0]%chunkRows))
				}
			}
			found.appendRows(run.Table.chunks[at], rows)
		}
	}
	return found
}

// candidates lists in order, and counting from 0, the rows that may have one of some keys.
func (r Run) candidates(keys Keys) (numbers []int) {
	if r.From == r.To {
		return nil
	}
	by := r.Table.indexBy(keys.Columns)
	for key := range keys.Set {
		// A chain runs backwards, so the rows before the run are never visited.
		for number := int(*by.chain(hashKey([]byte(key)))); number > r.From*chunkRows; number = int(by.next[number]) {
			if number <= r.To*chunkRows {
				numbers = append(numbers, number-1)
			}
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func (t *Table) appendRows(source chunk, rows []capi.SelT) {
	for len(rows) > 0 {
		if len(t.chunks) == 0 || t.chunks[len(t.chunks)-1].rows == chunkRows {
			t.chunks = append(t.chunks, chunk{handle: capi.CreateDataChunk(t.types), roomy: true})
		}
		last := &t.chunks[len(t.chunks)-1]
		fit := min(len(rows), chunkRows-last.rows)
		last.copyRows(source.handle, rows[:fit])
		t.rows, rows = t.rows+fit, rows[fit:]
	}
}
