package duck

import "C"

import (
	"fmt"
	"iter"
	"math/bits"
	"strings"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/freshetdb/freshet/internal/span"
)

// memberFunction tests a BIGINT against a lent set, by the loan's id.
const memberFunction = "freshet_member"

// mostSpelledRanges keeps small sets in SQL, where DuckDB can skip row groups by them.
const mostSpelledRanges = 8

// Contains returns the condition that a BIGINT expression, which is never NULL, is in a set.
func (l *Loans) Contains(set span.Set, expr string) string {
	if len(set) > mostSpelledRanges {
		return l.Member(set, expr)
	}
	if len(set) == 0 {
		return "false"
	}
	tests := make([]string, len(set))
	for i, r := range set {
		tests[i] = fmt.Sprintf("%s BETWEEN %d AND %d", expr, r.From, r.To-1)
	}
	return "(" + strings.Join(tests, " OR ") + ")"
}

// Member is Contains as one call, however few the ranges. It is NULL where the expression is.
func (l *Loans) Member(set span.Set, expr string) string {
	return l.passes(set.Contains, expr)
}

// mostSieveBits takes a megabyte.
const mostSieveBits = 1 << 23

// MayContain is Member for scattered numbers. It may also hold for others, but not for any among them if they are within millions of each other.
func (l *Loans) MayContain(numbers iter.Seq[int64], expr string) string {
	var hull span.Range
	for number := range numbers {
		hull = hull.Hull(span.One(number))
	}
	sieve := make([]uint64, 1<<bits.Len64(uint64(min(hull.Len(), mostSieveBits-1)/64)))
	word := func(number int64) *uint64 { return &sieve[int(number>>6)&(len(sieve)-1)] }
	for number := range numbers {
		*word(number) |= 1 << (number & 63)
	}
	return l.passes(func(number int64) bool {
		return hull.From <= number && number < hull.To && *word(number)>>(number&63)&1 != 0
	}, expr)
}

func (l *Loans) passes(test func(int64) bool, expr string) string {
	loan := l.Add((&Loan{test: test, release: func() {}}).open())
	return fmt.Sprintf("%s(%d, %s)", memberFunction, loan.id, expr)
}

//export freshetMember
func freshetMember(info, input, output unsafe.Pointer) {
	in := capi.DataChunk{Ptr: input}
	rows := int(capi.DataChunkGetSize(in))
	if rows == 0 {
		return
	}
	found, ok := loans.Load(*slot[int64](capi.VectorGetData(capi.DataChunkGetVector(in, 0)), 0))
	if !ok {
		capi.ScalarFunctionSetError(capi.FunctionInfo{Ptr: info}, notLent)
		return
	}
	test := found.(*Loan).test
	answers := unsafe.Slice((*bool)(capi.VectorGetData(capi.Vector{Ptr: output})), rows)
	for row, number := range unsafe.Slice((*int64)(capi.VectorGetData(capi.DataChunkGetVector(in, 1))), rows) {
		answers[row] = test(number)
	}
	copyNulls(capi.DataChunkGetVector(in, 1), capi.Vector{Ptr: output}, rows)
}
