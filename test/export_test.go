package test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/export"
	"github.com/freshetdb/freshet/internal/fault"
)

func (db *database) exportTo(address string, what engine.Export) (export.Report, error) {
	return export.Write(background, address, func(take blob.Take) error { return db.next().Export(background, what, take) })
}

// readExport runs a query over the files of a directory, which it calls t, in a DuckDB of its own.
func readExport(t *testing.T, dir, query string) []string {
	t.Helper()
	reader, err := duck.Open(duck.Config{Dirs: []string{dir}})
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	parts, _ := filepath.Glob(dir + "/*.parquet")
	table, err := reader.Query(background, "WITH t AS (FROM "+duck.ReadParquet(parts)+") "+query)
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	return spell(table)
}

func (db *database) expectExport(t *testing.T, what engine.Export, query string, want ...string) {
	t.Helper()
	dir := t.TempDir()
	_, err := db.exportTo(dir, what)
	db.check(err)
	if got := readExport(t, dir, query); !slices.Equal(got, want) {
		t.Errorf("%+v: %s\ngot  %q\nwant %q", what, query, got, want)
	}
}

// exportedTypes has an expression, then its type and value in an export, then its value in Spark's JSON.
var exportedTypes = [][4]string{
	{"true", "BOOLEAN", "true", "true"},
	{"(-128)::TINYINT", "TINYINT", "-128", "-128"},
	{"255::UTINYINT", "SMALLINT", "255", "255"},
	{"65535::USMALLINT", "INTEGER", "65535", "65535"},
	{"4294967295::UINTEGER", "BIGINT", "4294967295", "4294967295"},
	{"18446744073709551615::UBIGINT", "DECIMAL(20,0)", "18446744073709551615", "18446744073709551615"},
	{"'-99999999999999999999999999999999999999'::HUGEINT", "DECIMAL(38,0)", "-99999999999999999999999999999999999999", "-99999999999999999999999999999999999999"},
	{"7::UHUGEINT", "DECIMAL(38,0)", "7", "7"},
	{"1.5::FLOAT", "FLOAT", "1.5", "1.5"},
	{"12.5::DECIMAL(4,2)", "DECIMAL(4,2)", "12.50", "12.50"},
	{"'é'", "VARCHAR", "é", `"é"`},
	{"'ab'::BLOB", "BLOB", "ab", `"YWI="`},
	{"'f81d4fae-7dec-11d0-a765-00a0c91e6bf6'::UUID", "VARCHAR", "f81d4fae-7dec-11d0-a765-00a0c91e6bf6", `"f81d4fae-7dec-11d0-a765-00a0c91e6bf6"`},
	{"DATE '2026-01-02'", "DATE", "2026-01-02", `"2026-01-02"`},
	{"TIME '03:04:05.000006'", "VARCHAR", "03:04:05.000006", `"03:04:05.000006"`},
	{"'03:04:05+02'::TIMETZ", "VARCHAR", "03:04:05+02", `"03:04:05+02"`},
	{"TIMESTAMP '2026-01-02 03:04:05.678'", "TIMESTAMP", "2026-01-02 03:04:05.678", `"2026-01-02T03:04:05.678"`},
	{"TIMESTAMPTZ '2026-01-02 03:04:05+01'", "TIMESTAMP WITH TIME ZONE", "2026-01-02 02:04:05+00", `"2026-01-02T02:04:05.000Z"`},
	{"'2026-01-02 03:04:05'::TIMESTAMP_S", "TIMESTAMP", "2026-01-02 03:04:05", `"2026-01-02T03:04:05.000"`},
	{"'2026-01-02 03:04:05.000000006'::TIMESTAMP_NS", "VARCHAR", "2026-01-02 03:04:05.000000006", `"2026-01-02 03:04:05.000000006"`},
	{"INTERVAL '1 month 2 days 3 microseconds'", "VARCHAR", "1 month 2 days 00:00:00.000003", `"1 month 2 days 00:00:00.000003"`},
	{`'{"a": 1}'::JSON`, "VARCHAR", `{"a": 1}`, `"{\"a\": 1}"`},
	{"['1'::JSON, NULL]", "VARCHAR[]", "[1, NULL]", `["1",null]`},
	{"[[1::UBIGINT], []]", "DECIMAL(20,0)[][]", "[[1], []]", "[[1],[]]"},
	{"[1, 2]::INTEGER[2]", "INTEGER[]", "[1, 2]", "[1,2]"},
	{"{n: 1::HUGEINT, 'a b': '2'::JSON}", `STRUCT(n DECIMAL(38,0), "a b" VARCHAR)`, "{'n': 1, 'a b': 2}", `{"n":1,"a b":"2"}`},
	{"(1, 2::UTINYINT)", "STRUCT(v1 INTEGER, v2 SMALLINT)", "{'v1': 1, 'v2': 2}", `{"v1":1,"v2":2}`},
	{"MAP {'k': 1::UINTEGER}", "MAP(VARCHAR, BIGINT)", "{k=1}", `{"k":1}`},
	{"'101'::BIT", "VARCHAR", "101", `"101"`},
	{"union_value(n := 2)", "VARCHAR", "2", `"2"`},
}

func typeColumn(i int) string { return "c" + string(rune('a'+i/26)) + string(rune('a'+i%26)) }

// withEveryType has the view every, of a row with each of exportedTypes and one of NULLs.
func withEveryType(db *database) *database {
	var values []string
	for i, c := range exportedTypes {
		values = append(values, c[0]+" AS "+typeColumn(i))
	}
	db.rows("CREATE VIEW every AS SELECT v.* FROM range(2) r(i) LEFT JOIN (SELECT " + strings.Join(values, ", ") + ") v ON i = 0")
	return db
}

func TestExportedTypes(t *testing.T) {
	db, dir := withEveryType(open(t, engine.Config{})), t.TempDir()
	_, err := db.exportTo(dir, engine.Export{Name: "every"})
	db.check(err)
	var values, want []string
	for i, c := range exportedTypes {
		values = append(values, strings.ReplaceAll("(SELECT typeof(any_value(@)) || ' ' || any_value(@)::TEXT || ' ' || count(@) FROM t)", "@", typeColumn(i)))
		want = append(want, c[1]+" "+c[2]+" 1")
	}
	for i, got := range strings.Split(readExport(t, dir, "SELECT "+strings.Join(values, ", "))[0], " | ") {
		if got != want[i] {
			t.Errorf("%s became %s, not %s", exportedTypes[i][0], got, want[i])
		}
	}

	const greatest = "170141183460469231731687303715884105727"
	db.rows("CREATE STREAM s (n HUGEINT); INSERT INTO s VALUES ('" + greatest + "')")
	if _, err := db.exportTo(t.TempDir(), engine.Export{Name: "s"}); err == nil || !strings.Contains(fault.From(err).Hint, "--hugeint text") {
		t.Errorf("39 digits gave %v", err)
	}
	db.expectExport(t, engine.Export{Name: "s", HugeAsText: true}, "FROM t", greatest)
}

func TestExportHasTheLiveRows(t *testing.T) {
	db := open(t, tiny)
	db.rows(`CREATE STREAM "a ""b""" (v INTEGER); CREATE STREAM empty (u UUID); CREATE TABLE t (k INTEGER PRIMARY KEY, v TEXT);
		CREATE MATERIALIZED VIEW total AS SELECT sum(v) AS total FROM "a ""b""";
		INSERT INTO "a ""b""" FROM range(3000); DELETE FROM "a ""b""" WHERE v % 2 = 1;
		INSERT INTO t VALUES (1, 'old'), (2, 'gone'); UPDATE t SET v = 'new' WHERE k = 1; DELETE FROM t WHERE k = 2`)
	db.write(`a "b"`, "bad", ones(100))
	db.write(`a "b"`, "", `{"v": 3000, "more": true}`)
	db.rows("REVERT COMMITS WHERE tag = 'bad'")
	db.expectExport(t, engine.Export{Name: `A "B"`}, "SELECT count(*), count(DISTINCT t), sum(v) FROM t", "1501 | 1501 | 2251500")
	db.expectExport(t, engine.Export{Name: `a "b"`, AllColumns: true}, "SELECT v, _id, _commit, _extra FROM t ORDER BY _time DESC LIMIT 1", `3000 | 3100 | 7 | {"more":true}`)
	db.expectExport(t, engine.Export{Name: "total", AllColumns: true}, "FROM t", "2251500")
	db.expectExport(t, engine.Export{Name: "t"}, "FROM t", "1 | new")
	db.expectExport(t, engine.Export{Name: "t", AllColumns: true}, "SELECT k, _commit FROM t", "1 | 4")
	db.expectExport(t, engine.Export{Name: "empty"}, "SELECT count(u) FROM t", "0")
	db.expectExport(t, engine.Export{Name: "sys.commits"}, "SELECT count(*) FROM t", "8")
}

func TestALargeExportIsOfOneCommit(t *testing.T) {
	db, dir := open(t, engine.Config{MemoryBytes: 128 << 20}), filepath.Join(t.TempDir(), "out")
	db.rows("CREATE STREAM s (v BIGINT, note TEXT); INSERT INTO s SELECT i, repeat('x', 100) || i FROM range(200000) r(i)")
	run := func(between func(file string) error) (export.Report, error) {
		return export.Write(background, dir, func(take blob.Take) error {
			return db.Export(background, engine.Export{Name: "s"}, func(name string, size int64, content io.Reader) error {
				return errors.Join(take(name, size, content), between(name))
			})
		})
	}
	_, err := run(func(file string) error {
		if file == "part-00001.parquet" {
			return io.ErrClosedPipe
		}
		return nil
	})
	if _, left := os.Stat(dir); err == nil || left == nil {
		t.Fatalf("an export that was cut gave %v, and left %v", err, left)
	}
	report, err := run(func(string) error {
		_, err := db.try("DELETE FROM s WHERE v % 2 = 0; INSERT INTO s VALUES (-1, 'late')")
		return err
	})
	if err != nil || report.Commit != 1 || report.Rows != 200000 || report.Files < 3 {
		t.Errorf("got %+v, %v", report, err)
	}
	if got := readExport(t, dir, "SELECT count(*), count(DISTINCT v), min(v) FROM t")[0]; got != "200000 | 200000 | 0" {
		t.Errorf("got %s", got)
	}
}
