package pgwire_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"
)

// copyIn sends each byte in a message of its own.
func (c client) copyIn(sql, data string) error {
	_, err := c.PgConn().CopyFrom(c.ctx, iotest.OneByteReader(strings.NewReader(data)), sql)
	return err
}

func (c client) copyOut(sql string) string {
	c.t.Helper()
	var data bytes.Buffer
	_, err := c.PgConn().CopyTo(c.ctx, &data, sql)
	must(c.t, err)
	return data.String()
}

func TestCopyIn(t *testing.T) {
	c := connect(t)
	for _, test := range []struct{ clauses, data, want string }{
		{"FROM STDIN", "1\t a\\tb\\\\\\101\\x42\\\nc \r\n\\N\t\n3\t\\\\N\n\\.\n", "1| a\tb\\AB\nc ;NULL|;3|\\N"},
		{"(note, n) FROM STDIN WITH DELIMITER AS '|' NULL ''", "a\\|b|1\n|2", "1|a|b;2|NULL"},
		{"FROM STDIN CSV HEADER", "x,y\n1,\"a,\"\"b\"\"\n\"\n2,\n3,\"\"\n4, NULL ", "1|a,\"b\"\n;2|NULL;3|;4| NULL "},
		{`FROM STDIN (FORMAT csv, HEADER match, QUOTE '''', ESCAPE '\', DELIMITER ';')`, "N;note\n1;'a\\';\\\\'\n", `1|a';\`},
		{"FROM STDIN (FORMAT csv, FORCE_NULL (n), FORCE_NOT_NULL (note))", `"",`, "NULL|"},
		{"(n) FROM STDIN (FORMAT csv)", "\n1\n", "NULL|NULL;1|NULL"},
		{"FROM STDIN", "", ""},
		{"(note, n) FROM STDIN CSV", "\ufeff\"a\",1\r\n\ufeff,2\r\n", "1|a;2|\ufeff"},
		{"FROM STDIN CSV HEADER", "n,note\r1,\"a\rb\"\r2,c\r", "1|a\rb;2|c"},
		{"FROM STDIN", "1\ta\r\n2\tb\rc\r\n", "1|a;2|b\rc"},
	} {
		if err := c.copyIn("COPY public.events "+test.clauses, test.data); err != nil {
			t.Errorf("%s: %v", test.clauses, err)
		}
		c.want("FROM events ORDER BY _id", test.want)
		c.run("DELETE FROM events")
	}
}

func TestABadCopyStoresNothing(t *testing.T) {
	c := connect(t)
	const header = "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	for _, test := range []struct{ clauses, data, state, part string }{
		{"", "1\ta\n1.5\tb\n3\tc\n", "22P02", "line 2"},
		{"", "1\ta\tb\n", "22P02", "3 values for 2 columns"},
		{"CSV", "1;a\n", "22P02", "DELIMITER ','"},
		{"CSV", "1,a\n\n", "22P02", "line 2: the line is empty"},
		{"CSV HEADER", "\xff\xfen\x00", "22P04", "UTF-16"},
		{"", "1\t\xff\n", "22P02", "UTF-8"},
		{"", "1\ta\n\\.\n2\tb\n", "22P04", "follows"},
		{"CSV", "1,\"a\nb\"\n2,\"b\n", "22P02", "line 3"},
		{"(FORMAT csv, HEADER match)", "note,n\n", "22P04", "header"},
		{"BINARY", "1,a\n1,a\n1,a\n1,a\n1,a\n", "22P04", "binary"},
		{"BINARY", header + "\x00\x02\x00\x00\x00\x08\x00", "22P04", "ends inside"},
		{"BINARY", header + "\x00\x02\x00\x00\x00\x01\x00\xff\xff\xff\xff", "22P02", "bigint"},
		{"(FORMAT parquet)", "", "42000", "freshet load"},
		{"(HEADR)", "", "42000", "header"},
	} {
		wantState(t, c.copyIn("COPY events FROM STDIN "+test.clauses, test.data), test.state, test.part)
	}
	wantState(t, c.copyIn("COPY events (nte) FROM STDIN", "1\n"), "42703", "note")
	_, err := c.PgConn().CopyFrom(c.ctx, io.MultiReader(strings.NewReader("1\ta\n2\tb"), iotest.ErrReader(errors.New("no more"))), "COPY events FROM STDIN")
	wantState(t, err, "57014", "no more")
	_, err = c.PgConn().CopyFrom(c.ctx, strings.NewReader("1\t"+strings.Repeat("x", 33<<20)), "COPY events FROM STDIN")
	wantState(t, err, "54000")

	r := c.door.connect("").raw()
	r.want("C(SET) G E(57014) Z", query("SET statement_timeout = '200ms'; COPY events FROM STDIN"), copyData("1\ta\n"))
	r.want("C(RESET) Z", copyDone, query("RESET ALL"))
	c.want("SELECT count(*) FROM sys.commits", "0")
}

func TestCopyCanKeepRejects(t *testing.T) {
	c := connect(t)
	must(t, c.copyIn("COPY events FROM STDIN (FORMAT csv, ON_ERROR ignore, TAG 'monday')", "1,a\nx,b\n3\n4,d\n"))
	c.want("SELECT n FROM events ORDER BY n", "1;4")
	c.want("SELECT line, raw FROM sys.rejects ORDER BY line", "2|x,b;3|3")
	c.want("SELECT tag, origin FROM sys.commits", "monday|postgres")
	wantEqual(t, strings.Join(*c.notices, ""), "rows that were rejected: 2")
}

func TestCopyFromOfPgx(t *testing.T) {
	c := connect(t)
	c.run(`CREATE STREAM s (n INT, ts TIMESTAMPTZ WITH (field = 'meta.at', time_format = 'epoch_ms'), f DOUBLE, d DECIMAL(12,2),
		tags TEXT[], doc JSON, b BLOB, u UUID, day DATE, ok BOOLEAN, huge HUGEINT, other TEXT)`)
	const count = 50_000
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	copied, err := c.CopyFrom(c.ctx, pgx.Identifier{"public", "s"}, []string{"n", "ts", "f", "d", "tags", "doc", "b", "u", "day", "ok", "huge"},
		pgx.CopyFromSlice(count, func(i int) ([]any, error) {
			return []any{i, at, 1.234, 1.25, []string{"a", ""}, map[string]int{"k": 1}, []byte{0, 255}, [16]byte{15: 1}, at, true, 10000}, nil
		}))
	must(t, err)
	wantEqual(t, copied, count)
	c.want("SELECT count(DISTINCT n), count(DISTINCT _commit) FROM s", "50000|1")
	c.want("SELECT DISTINCT * EXCLUDE (n) FROM s", `2026-01-02 03:04:05+00|1.234|1.25|{a,""}|{"k":1}|\x00ff|00000000-0000-0000-0000-000000000001|2026-01-02|t|10000|NULL`)
}

func TestCopyOut(t *testing.T) {
	c := connect(t)
	c.run(`INSERT INTO events VALUES (-1, e'=a,"b"\n\\'), (NULL, '')`)
	for sql, want := range map[string]string{
		"COPY events TO STDOUT": "-1\t=a,\"b\"\\n\\\\\n\\N\t\n",
		"COPY events (note, n) TO STDOUT WITH CSV HEADER FORCE QUOTE n":  "note,n\n\"=a,\"\"b\"\"\n\\\",\"-1\"\n\"\",\n",
		"COPY (SELECT -1, '=1') TO STDOUT (FORMAT csv, ESCAPE_FORMULAS)": "-1,'=1\n",
		"COPY (SELECT 1 WHERE false) TO STDOUT (FORMAT binary)":          "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\xff\xff",
	} {
		wantEqual(t, c.copyOut(sql), want)
	}
}

func TestWhatIsCopiedOutCanBeCopiedIn(t *testing.T) {
	c := connect(t)
	c.run("CREATE STREAM a (s TEXT, tags TEXT[], b BLOB, f DOUBLE, ts TIMESTAMPTZ); CREATE STREAM b (s TEXT, tags TEXT[], b BLOB, f DOUBLE, ts TIMESTAMPTZ)")
	awkward := rapid.Ptr(rapid.StringMatching(`([\\"',;\t\r\n {}.é]|N|NULL|\\N|\\\.){0,4}`), true)
	rows := rapid.SliceOfN(rapid.Custom(func(r *rapid.T) []any {
		return []any{awkward.Draw(r, "s"), rapid.SliceOfN(awkward, 0, 3).Draw(r, "tags"), rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(r, "b"),
			rapid.Float64().Draw(r, "f"), time.UnixMicro(rapid.Int64Range(0, 4e15).Draw(r, "ts"))}
	}), 500, 500).Example(1)
	_, err := c.CopyFrom(c.ctx, pgx.Identifier{"a"}, []string{"s", "tags", "b", "f", "ts"}, pgx.CopyFromRows(rows))
	must(t, err)
	c.run("SET TIME ZONE 'America/St_Johns'")
	for _, format := range []string{"", "(DELIMITER ',', NULL 'NULL')", "CSV", `(FORMAT csv, QUOTE '''', ESCAPE '\', NULL 'N')`, "BINARY"} {
		_, err := c.PgConn().CopyFrom(c.ctx, strings.NewReader(c.copyOut("COPY a TO STDOUT "+format)), "COPY b FROM STDIN "+format)
		must(t, err)
		c.want("SELECT count(*) FROM (FROM a INTERSECT ALL FROM b)", "500")
		c.want("DELETE FROM b", "DELETE 500")
	}
}
