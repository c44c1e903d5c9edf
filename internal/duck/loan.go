package duck

import (
	"fmt"
	"strings"
	"sync"

	capi "github.com/duckdb/duckdb-go-bindings"
	"github.com/zeebo/xxh3"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/schema"
)

// Loan lets SQL read rows that Go holds, with no table in DuckDB's catalog. Close it once no query uses it.
type Loan struct {
	id        int64
	names     []string
	signature string
	types     []capi.LogicalType
	rows      int
	chunks    int
	// fill puts some columns of a chunk into out, and returns its rows.
	fill    func(out capi.DataChunk, chunk int, columns []int) int
	release func()
	// test is what a loan holds instead of rows; see Loans.Contains.
	test func(int64) bool
	// callback is, likewise, that of LendCallback.
	callback Callback
}

// Loans collects the loans of one query.
type Loans []*Loan

// Add keeps a loan until Close, and returns it.
func (l *Loans) Add(loan *Loan) *Loan {
	*l = append(*l, loan)
	return loan
}

// Defer runs a function at Close.
func (l *Loans) Defer(release func()) { l.Add(&Loan{id: -1, release: release}) }

// Close ends every loan.
func (l *Loans) Close() {
	for _, loan := range *l {
		loan.Close()
	}
	*l = nil
}

var loans sync.Map // by id

// open takes the lowest free id among those for loans of these columns.
func (l *Loan) open() *Loan {
	for l.id = int64(xxh3.HashString(l.signature) >> 2); ; l.id++ {
		if _, taken := loans.LoadOrStore(l.id, l); !taken {
			return l
		}
	}
}

func signatureOf(names []string, shapes []*shape) string {
	var signature strings.Builder
	for i, name := range names {
		signature.WriteString(schema.QuoteName(name) + shapes[i].spell(false) + shapes[i].alias)
	}
	return signature.String()
}

// From is what names the rows in a FROM clause.
func (l *Loan) From() string { return fmt.Sprintf("%s(%d)", scanFunction, l.id) }

// Close ends the loan.
func (l *Loan) Close() {
	loans.Delete(l.id)
	l.release()
}

// Lend offers runs of one or more tables with the same columns, without copying them.
func Lend(runs ...Run) *Loan {
	names := make([]string, len(runs[0].Table.columns))
	for i, column := range runs[0].Table.columns {
		names[i] = column.Name
	}
	return lendRuns(names, runs)
}

func lendRuns(names []string, runs []Run) *Loan {
	loan := &Loan{names: names, types: runs[0].Table.types, signature: signatureOf(names, runs[0].Table.shapes)}
	var chunks []chunk
	for _, run := range runs {
		chunks = append(chunks, run.Table.Share().chunks[run.From:run.To]...)
	}
	for _, chunk := range chunks {
		loan.rows += chunk.rows
	}
	loan.chunks = len(chunks)
	loan.fill = func(out capi.DataChunk, index int, columns []int) int {
		for i, column := range columns {
			source := capi.DataChunkGetVector(chunks[index].handle, capi.IdxT(column))
			capi.VectorReferenceVector(capi.DataChunkGetVector(out, capi.IdxT(i)), source)
		}
		return chunks[index].rows
	}
	loan.release = func() {
		for _, run := range runs {
			run.Table.Close()
		}
	}
	return loan.open()
}

// LendRows offers rows [from, to) of a batch, which must not change meanwhile.
func LendRows(columns []schema.Column, rows *batch.Batch, from, to int) *Loan {
	loan := &Loan{names: schema.Names(columns), rows: to - from, chunks: (to - from + chunkRows - 1) / chunkRows}
	shapes := make([]*shape, len(columns))
	for i, column := range columns {
		shapes[i] = shapeOfType(column.Type)
		loan.types = append(loan.types, shapes[i].logicalType())
	}
	loan.signature = signatureOf(loan.names, shapes)
	loan.fill = func(out capi.DataChunk, index int, columns []int) int {
		first := from + index*chunkRows
		end := min(first+chunkRows, to)
		for i, column := range columns {
			writeVector(capi.DataChunkGetVector(out, capi.IdxT(i)), shapes[column], rows.Columns[column], first, end)
		}
		return end - first
	}
	loan.release = func() {
		for i := range loan.types {
			capi.DestroyLogicalType(&loan.types[i])
		}
	}
	return loan.open()
}
