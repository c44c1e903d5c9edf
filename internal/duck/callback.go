package duck

/*
void freshetCallNumber(void *, void *, void *);
void freshetCallText(void *, void *, void *);
*/
import "C"

import (
	"errors"
	"strconv"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/schema"
)

// These call a lent Callback. They take its Loan.Number, then any DOUBLE and VARCHAR values.
const (
	CallNumber = "freshet_call_number"
	CallText   = "freshet_call_text"
	// DrawText is CallText for a callback that may answer the same values differently.
	DrawText = "freshet_draw_text"
	// NoCallback stands for a loan in a query that is only described. It gives NULL.
	NoCallback = "0::BIGINT"
)

// Callback appends a result for each of some rows. Several threads may call it at once.
type Callback func(arguments []*batch.Column, rows int, results *batch.Column)

// LendCallback lets SQL call Go. A kept statement may hold on to its results for constants, so callbacks
// that are lent under the same identity must give the same ones.
func LendCallback(identity string, callback Callback) *Loan {
	return (&Loan{signature: identity, callback: callback, release: func() {}}).open()
}

// Number spells what identifies the loan.
func (l *Loan) Number() string { return strconv.FormatInt(l.id, 10) + "::BIGINT" }

func registerCallbacks(conn capi.Connection) error {
	takesAnything := func(function capi.ScalarFunction) {
		anything := capi.CreateLogicalType(capi.TypeAny)
		defer capi.DestroyLogicalType(&anything)
		capi.ScalarFunctionSetVarargs(function, anything)
		capi.ScalarFunctionSetSpecialHandling(function) // of NULL
	}
	isVolatile := func(function capi.ScalarFunction) {
		takesAnything(function)
		capi.ScalarFunctionSetVolatile(function)
	}
	return errors.Join(
		registerWith(conn, CallNumber, C.freshetCallNumber, takesAnything, capi.TypeDouble, capi.TypeBigInt),
		registerWith(conn, CallText, C.freshetCallText, takesAnything, capi.TypeVarchar, capi.TypeBigInt),
		registerWith(conn, DrawText, C.freshetCallText, isVolatile, capi.TypeVarchar, capi.TypeBigInt),
	)
}

//export freshetCallNumber
func freshetCallNumber(info, input, output unsafe.Pointer) { call(info, input, output, schema.Double) }

//export freshetCallText
func freshetCallText(info, input, output unsafe.Pointer) { call(info, input, output, schema.Text) }

func call(info, input, output unsafe.Pointer, result schema.Kind) {
	in, results := capi.DataChunk{Ptr: input}, batch.NewColumn(schema.Of(result))
	rows := int(capi.DataChunkGetSize(in))
	if rows == 0 {
		return
	}
	id := *slot[int64](capi.VectorGetData(capi.DataChunkGetVector(in, 0)), 0)
	switch found, lent := loans.Load(id); {
	case lent:
		found.(*Loan).callback(argumentsOf(in, rows), rows, results)
	case id != 0:
		capi.ScalarFunctionSetError(capi.FunctionInfo{Ptr: info}, notLent)
		return
	}
	results.AppendNulls(rows - results.Len())
	writeVector(capi.Vector{Ptr: output}, shapeOfType(results.Type), results, 0, rows)
}

func argumentsOf(in capi.DataChunk, rows int) (arguments []*batch.Column) {
	for i := capi.IdxT(1); i < capi.DataChunkGetColumnCount(in); i++ {
		handle := capi.DataChunkGetVector(in, i)
		logical, column := capi.VectorGetColumnType(handle), batch.NewColumn(schema.Of(schema.Text))
		if capi.GetTypeId(logical) == capi.TypeDouble {
			column = batch.NewColumn(schema.Of(schema.Double))
			column.Floats = make([]float64, 0, rows)
		}
		capi.DestroyLogicalType(&logical)
		values := readVector(handle, shapeOfType(column.Type))
		values.appendTo(column, 0, rows)
		arguments = append(arguments, column)
	}
	return arguments
}
