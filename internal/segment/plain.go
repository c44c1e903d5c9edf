package segment

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/freshetdb/freshet/internal/batch"
)

// appendPlain appends rows [from, to) in Parquet's plain encoding.
func appendPlain(out []byte, values *batch.Column, from, to int) []byte {
	if values.Layout == batch.Strings {
		return appendTexts(out, values, from, to)
	}
	physical := physicalType(values.Type)
	if physical == format.Double {
		out = slices.Grow(out, 8*(to-from))
		for _, value := range values.Floats[from:to] {
			out = binary.LittleEndian.AppendUint64(out, math.Float64bits(value))
		}
		return out
	}
	for row := from; row < to; row++ {
		switch physical {
		case format.Boolean:
			if (row-from)%8 == 0 {
				out = append(out, 0)
			}
			out[len(out)-1] |= byte(values.Ints[row]&1) << ((row - from) % 8)
		case format.Float:
			out = binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(values.Floats[row])))
		case format.Int32:
			out = binary.LittleEndian.AppendUint32(out, uint32(values.Ints[row]))
		case format.Int64:
			out = binary.LittleEndian.AppendUint64(out, uint64(values.Ints[row]))
		case format.FixedLenByteArray:
			out = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, uint64(values.Wides[row].Hi)), values.Wides[row].Lo)
		default:
			digits := values.Wides[row].Append(nil)
			out = append(binary.LittleEndian.AppendUint32(out, uint32(len(digits))), digits...)
		}
	}
	return out
}

func appendTexts(out []byte, values *batch.Column, from, to int) []byte {
	start, text := uint32(values.Start(from)), values.Bytes
	out = slices.Grow(out, 4*(to-from)+values.Start(to)-int(start))
	for _, end := range values.Ends[from:to] {
		out, start = append(binary.LittleEndian.AppendUint32(out, end-start), text[start:end]...), end
	}
	return out
}
