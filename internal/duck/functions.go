package duck

/*
void freshetMember(void *, void *, void *);
void freshetDistinct(void *, void *, void *);
void freshetAddress(void *, void *, void *);
void freshetTimeFormat(void *, void *, void *);
*/
import "C"

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// A HyperLogLog sketch with 2^bits registers is a list of codes, each a register's number and then, in six bits,
// one more than the trailing zeros of a hash. Only the greatest code of a register matters.
const (
	// SketchCode(value, bits) is NULL for NULL.
	SketchCode = "freshet_sketch_code"
	// SketchThin(codes) sorts the codes that matter, and drops the others.
	SketchThin = "freshet_sketch_thin"
	// SketchEstimate(codes, bits) counts the distinct values, by the estimator in Otmar Ertl's "New cardinality
	// estimation algorithms for HyperLogLog sketches" (2017), which needs no table of corrections.
	SketchEstimate = "freshet_sketch_estimate"
)

// A list of one value gives a lambda a name for it, which is then evaluated once.
const macros = `
	CREATE MACRO freshet_sketch_rank(h) AS bit_count(xor(h, h - 1));
	CREATE MACRO ` + SketchCode + `(x, bits) AS CASE WHEN x IS NOT NULL THEN
		(hash(hash(x)) >> (64 - bits))::INTEGER * 64 + freshet_sketch_rank((hash(hash(x)) & 1099511627775)::BIGINT + 1099511627776) END;
	CREATE MACRO ` + SketchThin + `(codes) AS list_transform([list_sort(list_distinct(codes))], lambda freshet_all:
		list_filter(freshet_all, lambda freshet_code, freshet_at: freshet_code // 64 IS DISTINCT FROM freshet_all[freshet_at + 1] // 64))[1];
	CREATE MACRO freshet_sketch_sigma(x) AS x + list_sum(list_transform(range(1, 30), lambda freshet_k: pow(x, pow(2, freshet_k)) * pow(2, freshet_k - 1)));
	CREATE MACRO ` + SketchEstimate + `(codes, bits) AS coalesce(list_transform([` + SketchThin + `(codes)], lambda freshet_kept: round(pow(4, bits) / (2 * ln(2)) / (
		pow(2, bits) * freshet_sketch_sigma(1 - len(freshet_kept) / pow(2, bits)) +
		list_sum(list_transform(freshet_kept, lambda freshet_one: pow(0.5, freshet_one % 64))))))[1], 0)::BIGINT;`

// addFunctions gives DuckDB the functions that are Freshet's own.
func addFunctions(c Conn) error {
	return errors.Join(
		register(c.handle, memberFunction, C.freshetMember, capi.TypeBoolean, capi.TypeBigInt, capi.TypeBigInt),
		register(c.handle, "ip_to_int", C.freshetAddress, capi.TypeBigInt, capi.TypeVarchar),
		register(c.handle, "freshet_time_format", C.freshetTimeFormat, capi.TypeVarchar, capi.TypeVarchar),
		registerDistinct(c.handle, C.freshetDistinct),
		registerCallbacks(c.handle),
		c.exec(macros+postgresMacros),
	)
}

func register(conn capi.Connection, name string, run unsafe.Pointer, result capi.Type, parameters ...capi.Type) error {
	return registerWith(conn, name, run, func(capi.ScalarFunction) {}, result, parameters...)
}

func registerWith(conn capi.Connection, name string, run unsafe.Pointer, adjust func(capi.ScalarFunction), result capi.Type, parameters ...capi.Type) error {
	function := capi.CreateScalarFunction()
	defer capi.DestroyScalarFunction(&function)
	capi.ScalarFunctionSetName(function, name)
	for _, parameter := range parameters {
		logical := capi.CreateLogicalType(parameter)
		capi.ScalarFunctionAddParameter(function, logical)
		capi.DestroyLogicalType(&logical)
	}
	logical := capi.CreateLogicalType(result)
	defer capi.DestroyLogicalType(&logical)
	capi.ScalarFunctionSetReturnType(function, logical)
	capi.ScalarFunctionSetFunction(function, run)
	adjust(function)
	if capi.RegisterScalarFunction(conn, function) != capi.StateSuccess {
		return errors.New("cannot register " + name)
	}
	return nil
}

func copyNulls(from, to capi.Vector, rows int) {
	if validity := capi.VectorGetValidity(from); validity != nil {
		words := (rows + 63) / 64
		capi.VectorEnsureValidityWritable(to)
		copy(unsafe.Slice((*uint64)(capi.VectorGetValidity(to)), words), unsafe.Slice((*uint64)(validity), words))
	}
}

//export freshetAddress
func freshetAddress(info, input, output unsafe.Pointer) {
	in := capi.DataChunk{Ptr: input}
	rows, texts := int(capi.DataChunkGetSize(in)), readVector(capi.DataChunkGetVector(in, 0), &shape{id: capi.TypeVarchar})
	numbers := unsafe.Slice((*int64)(capi.VectorGetData(capi.Vector{Ptr: output})), rows)
	for row := range numbers {
		if texts.isNull(row) {
			continue
		}
		address, err := netip.ParseAddr(string(texts.text(row)))
		if address = address.Unmap(); err != nil || !address.Is4() {
			capi.ScalarFunctionSetError(capi.FunctionInfo{Ptr: info},
				fmt.Sprintf("%.60q is not an IPv4 address; try(ip_to_int(...)) gives NULL for it", texts.text(row)))
			return
		}
		octets := address.As4()
		numbers[row] = int64(binary.BigEndian.Uint32(octets[:]))
	}
	copyNulls(capi.DataChunkGetVector(in, 0), capi.Vector{Ptr: output}, rows)
}
