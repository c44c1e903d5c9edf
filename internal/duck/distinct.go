package duck

import "C"

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// DistinctIntegers is list_distinct for a BIGINT[]. DuckDB's own allocates for each value.
const DistinctIntegers = "freshet_distinct"

func registerDistinct(conn capi.Connection, run unsafe.Pointer) error {
	element := capi.CreateLogicalType(capi.TypeBigInt)
	defer capi.DestroyLogicalType(&element)
	list := capi.CreateListType(element)
	defer capi.DestroyLogicalType(&list)
	return registerWith(conn, DistinctIntegers, run, func(function capi.ScalarFunction) {
		capi.ScalarFunctionAddParameter(function, list)
		capi.ScalarFunctionSetReturnType(function, list)
	}, capi.TypeBigInt)
}

var integerList = &shape{id: capi.TypeList, children: []*shape{{id: capi.TypeBigInt}}}

//export freshetDistinct
func freshetDistinct(info, input, output unsafe.Pointer) {
	in, out := capi.DataChunk{Ptr: input}, capi.Vector{Ptr: output}
	rows, lists := int(capi.DataChunkGetSize(in)), readVector(capi.DataChunkGetVector(in, 0), integerList)
	var kept []int64
	var seen integerSet
	for row := range rows {
		start := len(kept)
		if !lists.isNull(row) {
			from, to := lists.span(row)
			kept = seen.appendDistinct(kept, &lists.members[0], from, to)
		}
		*slot[listSlot](capi.VectorGetData(out), row) = listSlot{uint64(start), uint64(len(kept) - start)}
	}
	if capi.ListVectorReserve(out, capi.IdxT(len(kept))) != capi.StateSuccess {
		capi.ScalarFunctionSetError(capi.FunctionInfo{Ptr: info}, "there is no memory for a set of distinct values")
		return
	}
	capi.ListVectorSetSize(out, capi.IdxT(len(kept)))
	copy(unsafe.Slice((*int64)(capi.VectorGetData(capi.ListVectorGetChild(out))), len(kept)), kept)
	copyNulls(capi.DataChunkGetVector(in, 0), out, rows)
}

// integerSet is an open hash table of places in a list, counted from 1.
type integerSet struct{ slots []uint32 }

// scatter is random so that no values collide on every server.
var scatter = rand.Uint64()

// scattered hashes a word, well in all of its bits.
func scattered(word uint64) uint64 {
	high, low := bits.Mul64(word^scatter, 0x9E3779B97F4A7C15)
	high, low = bits.Mul64(high^low, 0x9E3779B97F4A7C15)
	return high ^ low
}

func (s *integerSet) appendDistinct(kept []int64, values *vector, from, to int) []int64 {
	start, size := len(kept), 1<<bits.Len(uint(to-from+(to-from)/2))
	s.slots = slices.Grow(s.slots[:0], size)[:size]
	clear(s.slots)
	for row := from; row < to; row++ {
		if values.isNull(row) {
			continue
		}
		value := *slot[int64](values.data, row)
		at := int(scattered(uint64(value))) & (size - 1)
		for s.slots[at] != 0 && kept[start+int(s.slots[at])-1] != value {
			at = (at + 1) & (size - 1)
		}
		if s.slots[at] == 0 {
			kept = append(kept, value)
			s.slots[at] = uint32(len(kept) - start)
		}
	}
	return kept
}
