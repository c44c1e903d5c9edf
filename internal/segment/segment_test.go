package segment

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/schema"
)

// reader holds files to what DuckDB makes of them.
type reader struct {
	testing.TB
	db    *duck.DB
	dir   string
	files int
}

func newReader(t testing.TB) *reader {
	dir := t.TempDir()
	db, err := duck.Open(duck.Config{Dirs: []string{dir}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return &reader{TB: t, db: db, dir: dir}
}

func columnsOf(types ...string) []schema.Column {
	columns := make([]schema.Column, len(types))
	for i, name := range types {
		columns[i].Name = fmt.Sprintf(`%d "%s".`, i, name)
		columns[i].Type, _ = schema.ParseType(name)
	}
	return columns
}

// store writes rows in two parts, with a row group ending between them if split. It returns what selects them.
func (r *reader) store(t rapid.TB, columns []schema.Column, rows *batch.Batch, effort Effort, split bool) (string, *Writer) {
	return r.storeParts(t, columns, rows, effort, []int{rows.Len() / 2, rows.Len()}, func() bool { return split })
}

func (r *reader) storeParts(t rapid.TB, columns []schema.Column, rows *batch.Batch, effort Effort, ends []int, split func() bool) (string, *Writer) {
	var file bytes.Buffer
	w := NewWriter(&file, columns, effort)
	for _, end := range ends {
		part := batch.New(columns)
		part.AppendRange(rows, int(w.Rows()), end)
		err := w.Write(part)
		if err == nil && split() {
			err = w.flush()
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	if w.Rows() != int64(rows.Len()) || w.Size() != int64(file.Len()) {
		t.Fatalf("counted %d rows and %d bytes, not %d and %d", w.Rows(), w.Size(), rows.Len(), file.Len())
	}
	r.files++
	path := filepath.Join(r.dir, fmt.Sprint(r.files))
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	var reads []string
	for _, column := range columns {
		reads = append(reads, ReadExpr(column)+" AS "+schema.QuoteName(column.Name))
	}
	return "(SELECT " + strings.Join(reads, ", ") + " FROM " + duck.ReadParquet([]string{path}) + ")", w
}

func (r *reader) checkValues(t rapid.TB, columns []schema.Column, rows *batch.Batch, stored string) {
	table, err := r.db.Query(r.Context(), "FROM "+stored)
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	original := duck.NewTable(columns, rows)
	defer original.Close()
	for i, column := range table.Columns() {
		if column.Type != original.Columns()[i].Type {
			t.Fatalf("%s came back as %s", column.Name, column.Type)
		}
	}
	back := batch.New(columns)
	for part := range table.Batches(columns) {
		back.Append(part)
	}
	encode := func(c *batch.Column) []byte { return (&batch.Batch{Columns: []*batch.Column{c}}).Encode(nil) }
	for i, column := range back.Columns {
		if !bytes.Equal(encode(column), encode(rows.Columns[i])) {
			t.Fatalf("%s changed", columns[i].Name)
		}
	}
}

func (r *reader) ask(t rapid.TB, sql string) string {
	table, err := r.db.Query(r.Context(), sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	defer table.Close()
	return table.First().String()
}

// checkStatistics asks what DuckDB answers from, or prunes by, a file's statistics. Row probe supplies the constant.
func (r *reader) checkStatistics(t rapid.TB, columns []schema.Column, rows *batch.Batch, stored string, probe int) {
	original, probed := duck.LendRows(columns, rows, 0, rows.Len()), duck.LendRows(columns, rows, probe, probe+1)
	defer original.Close()
	defer probed.Close()
	for i, column := range columns {
		name := schema.QuoteName(column.Name)
		filters := []string{"IS NULL", "IS NOT NULL"}
		if column.Type.Kind != schema.List && !rows.Columns[i].IsNull(probe) {
			spelled := r.ask(t, "SELECT hex("+name+"::TEXT) FROM "+probed.From())
			for _, op := range []string{"=", "<", ">", "<>"} {
				filters = append(filters, fmt.Sprintf("%s decode(unhex('%s'))::%s", op, spelled, column.Type))
			}
		}
		questions := []string{"SELECT min(" + name + ") FROM ROWS", "SELECT max(" + name + ") FROM ROWS"}
		for _, filter := range filters {
			questions = append(questions, "SELECT count(*) FROM ROWS WHERE "+name+" "+filter)
		}
		for _, question := range questions {
			over := func(from string) string { return "(" + strings.Replace(question, "ROWS", from, 1) + ")" }
			if r.ask(t, "SELECT "+over(stored)+" IS NOT DISTINCT FROM "+over(original.From())) != "true" {
				t.Fatalf("the file gives another answer to %s", question)
			}
		}
	}
}

func (r *reader) checkBounds(t rapid.TB, columns []schema.Column, rows, bounds *batch.Batch) {
	original, low, high := duck.LendRows(columns, rows, 0, rows.Len()), duck.LendRows(columns, bounds, 0, 1), duck.LendRows(columns, bounds, 1, 2)
	defer original.Close()
	defer low.Close()
	defer high.Close()
	for i, column := range columns {
		// Every bound is exact, but for these.
		below, above := "%[1]s IS NOT DISTINCT FROM %[2]s", "%[3]s IS NOT DISTINCT FROM %[4]s"
		switch column.Type.Kind {
		case schema.List, schema.JSON, schema.Blob:
			below, above = "%[1]s IS NULL", "%[3]s IS NULL"
		case schema.Text:
			below += " OR %[1]s < %[2]s AND strlen(%[2]s) > 40"
			above += " OR coalesce(%[3]s > %[4]s, starts_with(%[4]s, chr(1114111))) AND strlen(%[4]s) > 40"
			for row := range 2 {
				if bound := bounds.Columns[i].String(row); !utf8.Valid(bound) || len(bound) > longestBound+1 {
					t.Fatalf("%q is no bound to keep", bound)
				}
			}
		}
		pick := func(aggregate string, from *duck.Loan) string {
			return "(SELECT " + aggregate + "(" + schema.QuoteName(column.Name) + ") FROM " + from.From() + ")"
		}
		question := fmt.Sprintf("SELECT ("+below+") AND ("+above+")", pick("min", low), pick("min", original), pick("max", high), pick("max", original))
		if r.ask(t, question) != "true" {
			t.Fatalf("%s has wrong bounds", column.Name)
		}
	}
}

func TestDuckDBReadsBackAnyRows(t *testing.T) {
	r := newReader(t)
	anyType := rapid.Custom(func(t *rapid.T) string {
		depth := rapid.SampledFrom([]int{0, 0, 0, 0, 1, 2, schema.MaxListDepth}).Draw(t, "depth")
		return rapid.SampledFrom(rapid.Permutation(leafTypes).Draw(t, "types")).Draw(t, "leaf") + strings.Repeat("[]", depth)
	})
	rapid.Check(t, func(t *rapid.T) {
		columns := columnsOf(rapid.SliceOfN(anyType, 1, 3).Draw(t, "columns")...)
		count := rapid.SampledFrom([]int{700, 9, 0, 1, 2, 130, 2*trialRows + 9}).Draw(t, "rows")
		rows := batch.New(columns)
		for _, column := range rows.Columns {
			values := drawSource(t)
			for range count {
				values.appendValue(column)
			}
		}
		stored, w := r.store(t, columns, rows, Effort(rapid.IntRange(0, 1).Draw(t, "effort")), rapid.Bool().Draw(t, "split"))
		r.checkValues(t, columns, rows, stored)
		r.checkBounds(t, columns, rows, w.Bounds())
		if count > 0 {
			r.checkStatistics(t, columns, rows, stored, rapid.IntRange(0, count-1).Draw(t, "probe"))
		}
	})
}

// Text is encoded as it comes, so a chunk may start with a dictionary and go on without.
func TestTextThatChangesItsKindBetweenWrites(t *testing.T) {
	r, columns := newReader(t), columnsOf("TEXT", "TEXT", "BLOB", "INTEGER")
	for seed := range uint64(12) {
		random, rows := rand.New(rand.NewPCG(seed, 0)), batch.New(columns)
		var ends []int
		for range 12 {
			count := []int{1, 40, 900, 9000}[random.IntN(4)]
			for _, column := range rows.Columns {
				values := source{random: random, first: random.Uint64N(50), variety: []uint64{1, 200, 200, 1 << 62}[random.IntN(4)], nulls: []float64{0, 0, 0.3, 1}[random.IntN(4)]}
				for range count {
					values.appendValue(column)
				}
			}
			ends = append(ends, rows.Len())
		}
		stored, w := r.storeParts(t, columns, rows, Quick, ends, func() bool { return random.IntN(8) == 0 })
		r.checkValues(t, columns, rows, stored)
		r.checkBounds(t, columns, rows, w.Bounds())
		r.checkStatistics(t, columns[:2], &batch.Batch{Columns: rows.Columns[:2]}, stored, random.IntN(rows.Len()))
	}
}

func TestEveryTypeFillsSeveralRowGroups(t *testing.T) {
	r, columns := newReader(t), columnsOf(append([]string{"TEXT[]", "BOOLEAN[][]", "HUGEINT[]"}, leafTypes...)...)
	rows, values := batch.New(columns), source{random: rand.New(rand.NewPCG(1, 0)), variety: 3000, nulls: 0.1}
	for _, column := range rows.Columns {
		for range groupRows + 77 {
			values.appendValue(column)
		}
	}
	stored, w := r.store(t, columns, rows, Quick, false)
	r.checkValues(t, columns, rows, stored)
	r.checkBounds(t, columns, rows, w.Bounds())
}

func TestHugeTextsEndRowGroups(t *testing.T) {
	r, columns := newReader(t), columnsOf("TEXT")
	rows := batch.New(columns)
	for _, letter := range []string{"a", "b", "c"} {
		rows.Row().Text(strings.Repeat(letter, groupBytes/2))
		rows.Row().Null()
	}
	stored, w := r.store(t, columns, rows, Compact, false)
	if len(w.footer.RowGroups) < 2 {
		t.Errorf("%d bytes went in one row group", rows.Size())
	}
	r.checkValues(t, columns, rows, stored)
	r.checkBounds(t, columns, rows, w.Bounds())
}

func TestSizeCountsBufferedRows(t *testing.T) {
	columns, rows := readings(1000)
	w := NewWriter(io.Discard, columns, Quick)
	if err := w.Write(rows); err != nil {
		t.Fatal(err)
	}
	guess := w.Size()
	if err := w.Close(); err != nil || guess < w.Size()/4 || guess > w.Size()*4 {
		t.Errorf("guessed %d bytes and wrote %d: %v", guess, w.Size(), err)
	}
}

func TestAFailedWriteIsReported(t *testing.T) {
	columns, rows := readings(10)
	closed, out := io.Pipe()
	_ = closed.Close()
	w := NewWriter(out, columns, Quick)
	if w.Write(rows) == nil && w.Close() == nil {
		t.Error("no error")
	}
}
