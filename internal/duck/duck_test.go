package duck

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
)

func open(t *testing.T, dirs ...string) *DB {
	db, err := Open(Config{Dirs: dirs})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return db
}

func answer(ctx context.Context, db *DB, sql string, maxBytes int64, params ...Param) (table *Table, err error) {
	if table, err = db.Repeat(ctx, sql, params, maxBytes); err != nil {
		return nil, err
	}
	defer table.Close()
	return db.Printable(ctx, table)
}

func mustAnswer(t *testing.T, db *DB, sql string, params ...Param) *Table {
	t.Helper()
	table, err := answer(t.Context(), db, sql, 1<<30, params...)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	t.Cleanup(table.Close)
	return table
}

func asJSON(table *Table) string {
	var out []byte
	for row := range table.Rows() {
		for i := range table.Columns() {
			out = append(row.Value(i).AppendJSON(out), ' ')
		}
	}
	return strings.TrimSpace(string(out))
}

func TestValuesKeepEveryDigit(t *testing.T) {
	db := open(t)
	for expr, want := range map[string]string{
		"NULL, true, -3::TINYINT, 255::UTINYINT":            `null true -3 255`,
		"18446744073709551615::UBIGINT":                     `18446744073709551615`,
		"-170141183460469231731687303715884105727::HUGEINT": `-170141183460469231731687303715884105727`,
		"-0.05, 1.50, 12345678901234567890.123":             `-0.05 1.50 12345678901234567890.123`,
		"0.1::FLOAT, 1e300, 'nan'::DOUBLE, '-inf'::DOUBLE":  `0.1 1e+300 "NaN" "-Infinity"`,
		`'a"b', 'longer than twelve', '\xff'::BLOB`:         `"a\"b" "longer than twelve" "/w=="`,
		"TIMESTAMPTZ '2026-01-01 01:00:00.5+01'":            `"2026-01-01T00:00:00.5Z"`,
		"DATE '1969-12-31', TIME '24:00', 'infinity'::DATE": `"1969-12-31" "24:00:00" "infinity"`,
		"'f0000000-0000-0000-0000-000000000001'::UUID":      `"f0000000-0000-0000-0000-000000000001"`,
		"[1, NULL], {a: [[2]], b: 'x'}, MAP {1: 'y'}":       `[1,null] {"a":[[2]],"b":"x"} {"1":"y"}`,
		"(1, 'a'), [1, 2]::INT[2]":                          `[1,"a"] [1,2]`,
		`'{ "a": 1 }'::JSON, 'NaN'::JSON`:                   `{"a":1} "NaN"`,
		"INTERVAL 1 DAY, [INTERVAL 2 DAY], '101'::BIT":      `"1 day" ["2 days"] "101"`,
		"'a'::ENUM('a', 'b'), union_value(n := 1)":          `"a" {"n":1}`,
		"7::VARIANT, 1::UHUGEINT":                           `7 "1"`,
	} {
		if got := asJSON(mustAnswer(t, db, "SELECT "+expr)); got != want {
			t.Errorf("%s: got %s, want %s", expr, got, want)
		}
	}
}

func TestRowsSurviveBatchesLoansAndSparseChunks(t *testing.T) {
	db := open(t)
	var columns []schema.Column
	var values []string
	for typeName, expr := range map[string]string{
		"BOOLEAN": "i % 2", "SMALLINT": "-i % 999", "UINTEGER": "4000000000 + i", "HUGEINT": "-i", "FLOAT": "i / 7",
		"DECIMAL(4,1)": "i % 99", "DECIMAL(30,2)": "i", "TEXT": "repeat('x', i % 30)", "UUID": "md5(i::TEXT)",
		"DATE": "DATE '2000-01-01' + i::INT", "JSON": "[i]", "TEXT[][]": "[[repeat('y', i % 20), NULL], NULL, []]",
	} {
		columnType, err := schema.ParseType(typeName)
		if err != nil {
			t.Fatal(err)
		}
		columns = append(columns, schema.Column{Name: typeName, Type: columnType})
		values = append(values, fmt.Sprintf("CASE WHEN i %% 5 > 0 THEN %s END::%s AS %q", expr, typeName, typeName))
	}
	query := "SELECT " + strings.Join(values, ", ") + " FROM range(90000) r(i) WHERE hash(i) % 17 = 0"
	dense, err := db.Query(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	defer dense.Close()
	want := asJSON(dense)
	sparse := mustAnswer(t, db, query)
	rows := batch.New(columns)
	for part := range sparse.Batches(columns) {
		rows.Append(part)
	}
	decoded := batch.New(columns)
	if err := decoded.Decode(rows.Encode(nil)); err != nil {
		t.Fatal(err)
	}
	copied := NewTable(columns, decoded)
	defer copied.Close()
	for name, loan := range map[string]*Loan{
		"table": Lend(sparse.Whole()), "copy": Lend(copied.Whole()), "rows": LendRows(columns, rows, 0, rows.Len()),
	} {
		if asJSON(mustAnswer(t, db, "FROM "+loan.From())) != want {
			t.Errorf("%s: the rows changed", name)
		}
		if got := mustAnswer(t, db, "SELECT count(*) FROM "+loan.From()).First().Int(); got != int64(dense.Len()) {
			t.Errorf("%s: counted %d rows of %d", name, got, dense.Len())
		}
		loan.Close()
	}
	if len(sparse.chunks) > 4 {
		t.Errorf("%d rows take %d chunks", sparse.Len(), len(sparse.chunks))
	}
}

func TestParameters(t *testing.T) {
	number, _ := Number("-12345678901234567890.5")
	params := []Param{Text(""), Text("2026-01-01"), Null(), number}
	table := mustAnswer(t, open(t), Mentioning(params, "SELECT $4, $1, DATE '2026-01-02' > $2"), params...)
	if got, want := asJSON(table), `-12345678901234567890.5 "" true`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEndlessQueriesStop(t *testing.T) {
	db := open(t)
	if _, err := answer(t.Context(), db, "FROM range(1e15::BIGINT)", 1<<20); !fault.Is(err, fault.TooLarge) {
		t.Errorf("an endless result gave %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := db.Query(ctx, "SELECT sum(i) FROM range(1e15::BIGINT) r(i)"); !fault.Is(err, fault.Canceled) {
		t.Errorf("a cancelled query gave %v", err)
	}
	late := "SELECT (CASE WHEN i < 2000000 THEN '1' ELSE 'x' END)::INT FROM range(3000000) r(i)"
	if _, err := answer(t.Context(), db, late, 1<<30); !fault.Is(err, fault.Query) {
		t.Errorf("a late failure gave %v", err)
	}
}

func TestErrorsPointAndSuggest(t *testing.T) {
	_, err := open(t).Describe(t.Context(), "SELECT valeu FROM (SELECT 1 AS value) t")
	if got := fault.From(err); got.Position != 8 || !strings.Contains(got.Hint, `"value"`) {
		t.Errorf("got %+v", *got)
	}
}

func TestFilesOutsideItsDirectoriesAreRefused(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(outside, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := open(t, t.TempDir()).Query(t.Context(), "FROM read_text("+schema.QuoteText(outside)+")")
	if !fault.Is(err, fault.Forbidden) {
		t.Errorf("got %v", err)
	}
}

func TestAKeptStatementReadsTheNewLoan(t *testing.T) {
	db, columns := open(t), []schema.Column{{Name: "n", Type: schema.Of(schema.BigInt)}}
	rows := batch.New(columns)
	for n := range int64(5) {
		loan := LendRows(columns, rows, 0, rows.Len())
		if got, want := asJSON(mustAnswer(t, db, "SELECT count(*), coalesce(max(n) + 1, 0) FROM "+loan.From())), fmt.Sprint(n, n); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		loan.Close()
		rows.Row().Int(n)
	}
	if len(db.kept.idle) > 1 {
		t.Errorf("one text has %d statements", len(db.kept.idle))
	}
}

func TestMemberIsNullForNull(t *testing.T) {
	var loans Loans
	defer loans.Close()
	test := loans.Member(span.Set{{From: 0, To: 2}}, "nullif(i, 1)")
	if got := asJSON(mustAnswer(t, open(t), "SELECT "+test+" FROM range(3) r(i)")); got != "true null false" {
		t.Errorf("got %s", got)
	}
}

func TestDistinctIntegersAgreeWithDuckDB(t *testing.T) {
	table := mustAnswer(t, open(t), `
		WITH lists AS (
			SELECT list(nullif((hash(i) % (g + 1))::BIGINT - 5, 0) * 4294967296) FILTER (WHERE g % 7 > 0) AS l
			FROM range(3000) groups(g), range(200) members(i) WHERE i <= g GROUP BY g
			UNION ALL SELECT [] UNION ALL SELECT range(100000) || range(50000, 150000))
		SELECT count(*), count(*) FILTER (list_sort(`+DistinctIntegers+`(l)) IS NOT DISTINCT FROM list_sort(list_distinct(l))) FROM lists`)
	if got := strings.Fields(asJSON(table)); got[0] != "3002" || got[1] != "3002" {
		t.Errorf("of %s lists, %s agree", got[0], got[1])
	}
}

func TestAQueryThatNeverFitsIsRefused(t *testing.T) {
	db, err := Open(Config{MemoryBytes: 64 << 20})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const sql = "SELECT len(list(range)) FROM range(%d)"
	if _, err := db.Count(t.Context(), "FROM ("+fmt.Sprintf(sql, 100_000_000)+") t(n) WHERE n > 0"); !fault.Is(err, fault.TooLarge) {
		t.Errorf("a greedy query gives %v", err)
	}
	if count, err := db.Count(t.Context(), fmt.Sprintf(sql, 1000)); count != 1 {
		t.Errorf("a small one gives %d, %v", count, err)
	}
}
