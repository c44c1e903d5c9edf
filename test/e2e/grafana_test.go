//go:build full

package e2e

import (
	"database/sql"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
)

// Grafana itself is not run. These queries use each function and form that its PostgreSQL data source does, by a reading of its source.
func TestGrafanaQueries(t *testing.T) {
	_, address := serveShop(t)
	for _, protocol := range []string{"simple_protocol", "describe_exec"} {
		db, err := sql.Open("pgx", "postgres://grafana@"+address+"/shop?sslmode=disable&default_query_exec_mode="+protocol)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { db.Close() })
		t.Run(protocol, func(t *testing.T) { askAsGrafana(t, db) })
	}
}

func askAsGrafana(t *testing.T, db *sql.DB) {
	// Its query builder walks the search path by index, with an array as a table.
	const entries = `string_to_array(current_setting('search_path'), ',')`
	const searched = `(SELECT CASE trim(entry[n]) WHEN '"$user"' THEN user ELSE trim(entry[n]) END
		FROM generate_series(array_lower(` + entries + `, 1), array_upper(` + entries + `, 1)) AS n, ` + entries + ` entry)`
	const tables = `SELECT quote_ident(table_schema) || '.' || quote_ident(table_name) AS "table" FROM information_schema.tables
		WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY quote_ident(table_schema) IN ` + searched + ` DESC, 1`
	columns := func(table string) string {
		return strings.ReplaceAll(`SELECT quote_ident(column_name) AS "column", data_type FROM information_schema.columns
			WHERE CASE array_length(parse_ident(@), 1) WHEN 1 THEN quote_ident(table_name) = @ AND quote_ident(table_schema) IN `+searched+`
			ELSE table_schema = (parse_ident(@))[1] AND table_name = (parse_ident(@))[2] END`, "@", "'"+table+"'")
	}
	const timeFilter = ` FROM sales WHERE ts BETWEEN '2024-03-05T14:00:00.123456789Z' AND '2024-03-05T14:07:00Z' `

	for _, c := range []struct{ what, sql, want string }{
		{"version", `SELECT current_setting('server_version_num')::int/100 as version`, "1600"},
		{"TimescaleDB", `SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'`, ""},
		{"schemas", `SELECT schema_name AS "name" FROM information_schema.schemata
			WHERE schema_name NOT IN ('information_schema', 'pg_catalog', 'pg_toast') ORDER BY schema_name`, "public; sys"},
		{"tables", tables + " LIMIT 5", `public."Stock"; public.sales; public.scarce; public.totals; sys.alerts`},
		{"columns", columns("sales"), "ts timestamp with time zone; item text; price numeric; tags ARRAY"},
		{"columns of a quoted name", columns(`"Stock"`), `item text; "order" integer; n bigint`},
		{"columns of a materialized view", columns("totals"), "item text; total numeric"},
		{"columns in a schema", columns("sys.commits") + " LIMIT 2", "commit bigint; committed_at timestamp with time zone"},
		{"$__time", `SELECT ts AS "time", price` + timeFilter + `ORDER BY 1 LIMIT 1`, "2024-03-05T14:01:00Z 2.50"},
		{"$__timeEpoch", `SELECT extract(epoch from ts) as "time"` + timeFilter + `ORDER BY 1 LIMIT 1`, "1.70964726e+09"},
		{"$__timeGroup", `SELECT floor(extract(epoch from ts)/300)*300 AS "time", item AS metric, avg(price)` + timeFilter + `GROUP BY 1, 2 ORDER BY 1`,
			"1.7096472e+09 tea 2.75; 1.7096475e+09 jam 4.25"},
		{"$__timeGroup for TimescaleDB", `SELECT time_bucket('300.000s',ts) AS "time", count(*)` + timeFilter + `GROUP BY 1 ORDER BY 1`,
			"2024-03-05T14:00:00Z 2; 2024-03-05T14:05:00Z 1"},
		{"$__unixEpochGroup", `SELECT floor((n)/2)*2 AS "time" FROM "Stock" WHERE n >= 0 AND n <= 1709647620000000000`, "2"},
		{"variables", `SELECT item AS __text, total AS __value FROM totals WHERE item IN ('tea','x') AND item ~ '(te|x)'`, "tea 5.50"},
	} {
		t.Run(c.what, func(t *testing.T) {
			if got := rowsAsText(t, db, c.sql); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func rowsAsText(t *testing.T, db *sql.DB, query string) string {
	rows, err := db.QueryContext(t.Context(), query)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for rows.Next() {
		values, targets := make([]string, len(names)), make([]any, len(names))
		for i := range values {
			targets[i] = &values[i]
		}
		if err := rows.Scan(targets...); err != nil {
			t.Fatal(err)
		}
		for i, value := range values {
			if instant, err := time.Parse(time.RFC3339, value); err == nil { // which the driver puts in the local zone
				values[i] = instant.UTC().Format(time.RFC3339)
			}
		}
		lines = append(lines, strings.Join(values, " "))
	}
	if err := rows.Err(); err != nil {
		t.Fatal(err)
	}
	return strings.Join(lines, "; ")
}
