package duck

import (
	"math/bits"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/freshetdb/freshet/internal/batch"
)

// chunkRows is the most rows that DuckDB moves at once, a power of two.
var (
	chunkRows = int(capi.VectorSize())
	chunkBits = uint(bits.TrailingZeros(uint(chunkRows)))
)

// vector reads a flat DuckDB vector in place.
type vector struct {
	*shape
	data     unsafe.Pointer
	validity unsafe.Pointer // nil when no row is NULL
	members  []vector
	elements int // of a list, in all its rows
}

// stringSlot is DuckDB's string: short ones lie in the slot, and long ones are pointed to.
type stringSlot struct {
	length uint32
	inline [inlineBytes]byte
}

const inlineBytes = 12

type listSlot struct{ offset, length uint64 }

func slot[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64 |
	batch.Int128 | stringSlot | listSlot](data unsafe.Pointer, row int) *T {
	var zero T
	return (*T)(unsafe.Add(data, row*int(unsafe.Sizeof(zero))))
}

func (s *stringSlot) bytes() []byte {
	if s.length <= inlineBytes {
		return s.inline[:s.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&s.inline[4])), s.length)
}

func readVector(handle capi.Vector, s *shape) vector {
	v := vector{shape: s, validity: capi.VectorGetValidity(handle)}
	switch s.id {
	case capi.TypeStruct:
		for i, child := range s.children {
			v.members = append(v.members, readVector(capi.StructVectorGetChild(handle, capi.IdxT(i)), child))
		}
	case capi.TypeArray:
		v.members = []vector{readVector(capi.ArrayVectorGetChild(handle), s.children[0])}
	case capi.TypeList, capi.TypeMap:
		v.data, v.elements = capi.VectorGetData(handle), int(capi.ListVectorGetSize(handle))
		v.members = []vector{readVector(capi.ListVectorGetChild(handle), s.children[0])}
	case capi.TypeUnion, capi.TypeVariant:
	default:
		v.data = capi.VectorGetData(handle)
	}
	return v
}

func (v *vector) isNull(row int) bool {
	return v.validity != nil && *slot[uint64](v.validity, row/64)&(1<<(row%64)) == 0
}

// size is the memory that the first rows take.
func (v *vector) size(rows int) int64 {
	size := int64(rows * v.bytes)
	if v.id == capi.TypeVarchar || v.id == capi.TypeBlob {
		for row := range rows {
			if length := slot[stringSlot](v.data, row).length; length > inlineBytes && !v.isNull(row) {
				size += int64(length)
			}
		}
	}
	for i := range v.members {
		switch v.id {
		case capi.TypeStruct:
			size += v.members[i].size(rows)
		case capi.TypeArray:
			size += v.members[i].size(rows * v.length)
		default:
			size += v.members[i].size(v.elements)
		}
	}
	return size
}

// integer reads any type that is held as an integer of up to 64 bits.
func (v *vector) integer(row int) int64 {
	switch v.id {
	case capi.TypeUTinyInt:
		return int64(*slot[uint8](v.data, row))
	case capi.TypeUSmallInt:
		return int64(*slot[uint16](v.data, row))
	case capi.TypeUInteger:
		return int64(*slot[uint32](v.data, row))
	}
	switch v.bytes {
	case 1:
		return int64(*slot[int8](v.data, row))
	case 2:
		return int64(*slot[int16](v.data, row))
	case 4:
		return int64(*slot[int32](v.data, row))
	default:
		return *slot[int64](v.data, row)
	}
}

func (v *vector) float(row int) float64 {
	if v.id == capi.TypeFloat {
		return float64(*slot[float32](v.data, row))
	}
	return *slot[float64](v.data, row)
}

func (v *vector) wide(row int) batch.Int128 { return v.flipUUID(*slot[batch.Int128](v.data, row)) }

// flipUUID converts either way: DuckDB inverts a UUID's top bit so that it sorts as a signed number.
func (s *shape) flipUUID(value batch.Int128) batch.Int128 {
	if s.id == capi.TypeUUID {
		value.Hi ^= -1 << 63
	}
	return value
}

func (v *vector) text(row int) []byte { return slot[stringSlot](v.data, row).bytes() }

// span gives the rows of members[0] that a list, array or map holds.
func (v *vector) span(row int) (from, to int) {
	if v.id == capi.TypeArray {
		return row * v.length, (row + 1) * v.length
	}
	list := slot[listSlot](v.data, row)
	return int(list.offset), int(list.offset + list.length)
}
