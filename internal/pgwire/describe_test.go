package pgwire_test

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

func typeNames(oids []uint32) string {
	var names []string
	for _, oid := range oids {
		kind, _ := pgtype.NewMap().TypeForOID(oid)
		names = append(names, kind.Name)
	}
	return strings.Join(names, " ")
}

func columnTypes(fields []pgconn.FieldDescription) string {
	var oids []uint32
	for _, field := range fields {
		oids = append(oids, field.DataTypeOID)
	}
	return typeNames(oids)
}

func TestInferredTypes(t *testing.T) {
	c := connect(t)
	c.run(`CREATE TABLE t (id BIGINT PRIMARY KEY, ts TIMESTAMPTZ, s TEXT, d DECIMAL(12,2), f DOUBLE, u UUID, tags TEXT[], doc JSON, day DATE);
		CREATE MATERIALIZED VIEW v AS SELECT s, sum(id) AS total FROM t GROUP BY s`)
	for sql, want := range map[string]string{
		"SELECT $1":                           "text -> text",
		"SELECT $1 + 1, $2::INT[], $3 || 'x'": "int4 _int4 text -> int4 _int4 text",
		"SELECT $1, id FROM t WHERE id = $2":  "text int8 -> text int8",
		"SELECT s FROM t WHERE id = $2":       "text int8 -> text",
		"SELECT s FROM t WHERE id IN ($1, $2) AND ts BETWEEN $3 AND $4 AND s LIKE $5 AND d > $6 AND u = $7 LIMIT $8 OFFSET $9": "int8 int8 timestamptz timestamptz text numeric uuid int8 int8 -> text",
		"SELECT s FROM t WHERE id = ANY($1) AND u <> ALL($2) AND f IN $3":                                                      "_int8 _uuid _float8 -> text",
		"SELECT s FROM t WHERE ts > now() - $1 AND day < current_date + $2":                                                    "interval int4 -> text",
		"SELECT s FROM t WHERE ts > $1 - INTERVAL '1 hour' * $2":                                                               "timestamptz float8 -> text",
		"SELECT s FROM t WHERE $1 IS NULL OR id = $1":                                                                          "int8 -> text",
		"SELECT time_bucket($1, ts), date_trunc($2, ts), date_part($3, ts) FROM t":                                             "interval text text -> timestamptz timestamptz float8",
		"SELECT round(d, $1), d * $2, f / $3, lower($4) FROM t":                                                                "int4 numeric float8 text -> numeric numeric float8 text",
		"SELECT quantile_cont(f, $1) FROM t":                                                                                   "float8 -> float8",
		"FROM range($1)":                                                                                                       "int8 -> int8",
		"FROM v AT (VERSION => $1) WHERE s = $2 AND total > $3":                                                                "int8 text numeric -> text numeric",
		"FROM events AT (TIMESTAMP => $1)":                                                                                     "timestamptz -> int8 text",
		"INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)":                                                            "int8 timestamptz text numeric float8 uuid _text json date -> ",
		"INSERT INTO t (f, id) SELECT $1, n FROM events WHERE n > $2":                                                          "float8 int8 -> ",
		"INSERT INTO t (id) VALUES ($1) ON CONFLICT DO UPDATE SET ts = $2, f = t.f + $3":                                       "int8 timestamptz float8 -> ",
		"UPDATE t SET d = $1, f = f * $2 WHERE u = $3":                                                                         "numeric float8 uuid -> ",
		"DELETE FROM t WHERE day < $1":                                                                                         "date -> ",
		"REVERT COMMITS WHERE committed_at > $1":                                                                               "timestamptz -> int8 int8",
		"DECLARE c CURSOR FOR FROM events WHERE n > $1":                                                                        "int8 -> ",
	} {
		described, err := c.PgConn().Prepare(c.ctx, "", sql, nil)
		if err != nil {
			t.Errorf("%s: %v", sql, err)
		} else if got := typeNames(described.ParamOIDs) + " -> " + columnTypes(described.Fields); got != want {
			t.Errorf("%s\ngave %s\nwant %s", sql, got, want)
		}
	}
}

func TestStatementsGiveWhatTheyDescribe(t *testing.T) {
	c := connect(t)
	for _, step := range [][2]string{
		{"CREATE TABLE t (id INT PRIMARY KEY, s TEXT)", "CREATE TABLE"}, {"INSERT INTO t VALUES (1, 'a'), (2, 'b')", "INSERT 0 2"},
		{"UPDATE t SET s = 'c' WHERE id = 1", "UPDATE 1"}, {"DELETE FROM t WHERE id = 3", "DELETE 0"},
		{"CREATE OR REPLACE MATERIALIZED VIEW v AS SELECT count(*) AS n FROM t", "CREATE MATERIALIZED VIEW"},
		{"FROM t", "SELECT 2"}, {"SELECT NULL, 1 AS a, 2 AS a", "SELECT 1"}, {"EXPLAIN FROM t", "EXPLAIN"}, {"EXPLAIN VIEW v", "EXPLAIN"},
		{"EXPLAIN REVERT COMMIT 2", "EXPLAIN"}, {"PREVIEW REVERT COMMIT 2", "PREVIEW"}, {"PREVIEW REVERT COMMIT 2 FOR t", "PREVIEW"},
		{"REVERT COMMIT 2", "REVERT"}, {"RETRY REJECTS FROM events", "RETRY"}, {"PURGE events", "PURGE"}, {"VERIFY", "VERIFY"}, {"COMPACT", "COMPACT"},
		{"DESCRIBE t", "DESCRIBE"}, {"SHOW STREAMS", "SHOW"}, {"SHOW CREATE t", "SHOW"}, {"SHOW TRANSACTION ISOLATION LEVEL", "SHOW"},
		{"CREATE TOKEN reader WITH (role = 'read')", "CREATE TOKEN"}, {"SHOW TOKENS", "SHOW"},
		{"PREPARE p AS FROM t", "PREPARE"}, {"EXECUTE p", "SELECT 2"}, {"DEALLOCATE ALL", "DEALLOCATE ALL"},
		{"DECLARE c CURSOR FOR FROM t", "DECLARE CURSOR"}, {"MOVE c", "MOVE 1"}, {"FETCH ALL c", "FETCH 1"}, {"CLOSE c", "CLOSE CURSOR"},
		{"START TRANSACTION", "START TRANSACTION"}, {"END", "COMMIT"}, {"RESET ALL", "RESET"}, {"DISCARD ALL", "DISCARD ALL"},
		{"DROP MATERIALIZED VIEW v", "DROP MATERIALIZED VIEW"}, {"-- nothing", ""},
	} {
		described, err := c.PgConn().Prepare(c.ctx, "", step[0], nil)
		must(t, err)
		reader := c.PgConn().ExecPrepared(c.ctx, "", nil, nil, []int16{1})
		for reader.NextRow() {
			if len(reader.Values()) != len(described.Fields) {
				t.Errorf("%s gave %d values for %d columns", step[0], len(reader.Values()), len(described.Fields))
			}
		}
		if tag, err := reader.Close(); err != nil || tag.String() != step[1] {
			t.Errorf("%s gave %q, %v; want %q", step[0], tag, err, step[1])
		}
	}
	c.want("SELECT DISTINCT origin FROM sys.commits", "postgres")
}

func TestEveryModeOfPgx(t *testing.T) {
	d := connect(t).door
	for _, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"} {
		c, at := d.connect("default_query_exec_mode="+mode), time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC)
		c.run("DROP STREAM IF EXISTS s; CREATE STREAM s (n BIGINT, ts TIMESTAMPTZ, f DOUBLE, note TEXT, ok BOOLEAN, d DECIMAL(12,2))")
		for n := range 2 {
			_, err := c.Exec(c.ctx, "INSERT INTO s VALUES ($1, $2, $3, $4, $5, $6)", n, at, 0.1+0.2*float64(n), "it's", n == 1, nil)
			must(t, err)
		}
		type row struct {
			N    int64
			Ts   time.Time
			F    float64
			Note string
			OK   bool
			D    *float64
		}
		rows, _ := c.Query(c.ctx, "FROM s WHERE ts = $1 AND n >= $2 AND note = $3", at, 1, "it's")
		got, err := pgx.CollectExactlyOneRow(rows, pgx.RowToStructByName[row])
		must(t, err)
		got.Ts = got.Ts.UTC()
		wantEqual(t, got, row{1, at, 0.30000000000000004, "it's", true, nil})
		var total int64
		must(t, c.QueryRow(c.ctx, "SELECT sum(n) FROM s").Scan(&total))
		wantEqual(t, total, 1)
	}
}

// In the simple protocol a driver writes them into the SQL, as constants with no cast.
func TestBytesAndArraysAsConstants(t *testing.T) {
	c := connect(t).door.connect("default_query_exec_mode=simple_protocol")
	c.run("CREATE TABLE s (k INT PRIMARY KEY, b BLOB, note TEXT, tags TEXT[], ns INT[], bs BLOB[], docs JSON[], oks BOOLEAN[])")
	_, err := c.Exec(c.ctx, "INSERT INTO s VALUES (1, $1, $2, $3, $4, $5, $6, $7)",
		[]byte{0, 255, 'A'}, `\x00ff`, []string{"a,b", "NULL"}, []int{1, 2}, [][]byte{{1, 2}, nil}, []string{`{"a":1}`}, []bool{true})
	must(t, err)
	c.want("FROM s", `1|\x00ff41|\x00ff|{"a,b","NULL"}|{1,2}|{"\\x0102",NULL}|{"{\"a\":1}"}|{t}`)
	c.want(`UPDATE s SET b = '\x0102', ns = '{}' WHERE b = '\x00FF41'::bytea; SELECT b, ns FROM s`, `\x0102|{}`)
	c.want(`INSERT INTO s (k) VALUES (1) ON CONFLICT DO UPDATE SET b = '\x', ns = '{NULL}'; SELECT b, ns FROM s`, `\x|{NULL}`)
	c.want(`SELECT '\x00ff'::pg_catalog.bytea, '\x00ff'::BLOB, '\x00\xff'::bytea`, `\x00ff|\x006666|\x00ff`)
	c.wantFailure("UPDATE s SET ns = '{1.5}'", "22P02")
}

func TestParametersInText(t *testing.T) {
	c := connect(t)
	c.run("CREATE STREAM s (n INT, d DECIMAL(12,2), tags TEXT[], grid INT[][], doc JSON, b BLOB)")
	const insert = "INSERT INTO s VALUES ($1, $2, $3, $4, $5, $6)"
	_, err := c.withText(insert, "1", "1.5e1", `{"a,b",NULL}`, "[[1],[2,3]]", `{"k":1}`, `\x00ff`)
	must(t, err)
	_, err = c.withText(insert, "NULL", "NULL", "NULL", "NULL", "NULL", "NULL")
	must(t, err)
	c.want("FROM s ORDER BY n", `1|15.00|{"a,b",NULL}|[[1],[2,3]]|{"k":1}|\x00ff;NULL|NULL|NULL|NULL|NULL|NULL`)
	got, err := c.withText("SELECT n FROM s WHERE n = ANY($1) AND ($2 IS NULL OR d = $2)", "{1,5}", "NULL")
	must(t, err)
	wantEqual(t, got, "1")

	// Nothing is rounded to fit.
	for _, bad := range [][]string{{"1.5", "1"}, {"1", "1.234"}, {"3000000000", "1"}, {"1", "\xff"}} {
		_, err = c.withText("INSERT INTO s (n, d) VALUES ($1, $2)", bad...)
		wantState(t, err, "22P02")
	}
	_, err = c.withText("SELECT $1::DATE", "2026-02-30")
	wantState(t, err, "22P02", "$1", "DATE")
	_, err = c.withText("SELECT $1, $2", "a")
	wantState(t, err, "08P01", "takes 2 parameters")
	c.want("SELECT count(*) FROM s", "2")
}

func TestAStatementWhoseColumnsHaveChanged(t *testing.T) {
	c := connect(t)
	read := func() error {
		rows, _ := c.Query(c.ctx, "FROM events")
		rows.Close()
		return rows.Err()
	}
	must(t, read())
	c.run("ALTER STREAM events ADD COLUMN more INT")
	wantState(t, read(), "0A000", "cached plan must not change result type")
	must(t, read())
}

func TestPrepareAndExecute(t *testing.T) {
	c := connect(t)
	c.want("PREPARE put (bigint, text) AS INSERT INTO events VALUES ($1, $2); EXECUTE put (1 + 1, 'a''b')", "INSERT 0 1")
	c.want(`PREPARE "Get" AS SELECT note FROM events WHERE n = ANY($1); EXECUTE "Get" ([2, 3])`, "a'b")
	c.want(`EXECUTE "Get" ('{4}')`, "")
	c.wantFailure("EXECUTE put (1)", "42601", "takes 2 parameters")
	c.wantFailure("PREPARE put AS SELECT 1", "42P05")
	wantEqual(t, c.wantFailure("PREPARE bad AS FROM nowhere", "42P01").Position, 21)
	c.run("DEALLOCATE PUT")
	c.wantFailure("EXECUTE put (1, 'a')", "26000")

	_, err := c.PgConn().Prepare(c.ctx, "itself", "EXECUTE itself", nil)
	wantState(t, err, "0A000")
}
