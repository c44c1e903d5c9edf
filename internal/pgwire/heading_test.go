package pgwire_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

func headings(fields []pgconn.FieldDescription) string {
	var names []string
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return strings.Join(names, "|")
}

func TestColumnsAreNamedAsInPostgres(t *testing.T) {
	c := connect(t)
	c.run("INSERT INTO events VALUES (9, 'b'), (10, 'a'), (11, 'b'); CREATE VIEW total AS SELECT count(*) FROM events")
	for _, test := range []struct{ sql, names, rows string }{
		{"SELECT count(*), sum(n), max(n), max(note), min(n) AS least FROM events", "count|sum|max|max|least", "3|30|11|b|9"},
		{"SELECT note, count(*) FROM events GROUP BY note ORDER BY count DESC", "note|count", "b|2;a|1"},
		{"SELECT note, count(*) FROM events GROUP BY ALL ORDER BY count(*)", "note|count", "a|1;b|2"},
		{"SELECT n::text, n + 1, coalesce(note, ''), rank() OVER (ORDER BY n) FROM events WHERE n < 10", "n|?column?|coalesce|rank", "9|10|b|1"},
		{"SELECT max(n), current_database() FROM events", "max|current_database", "11|anything"},
		{"SELECT max(n) FROM events UNION ALL SELECT min(n) FROM events ORDER BY max", "max", "9;11"},
		{"SELECT max(COLUMNS('^n')) FROM events", "n|note", "11|b"},
		{"FROM total", "count_star()", "3"},
		// The rows are those that the same query gives over HTTP.
		{"SELECT n::text FROM events ORDER BY n", "CAST(n AS text)", "9;10;11"},
		{"SELECT range::text FROM range(9, 11) ORDER BY range", `CAST("range" AS text)`, "9;10"},
		{"SELECT abs(1) UNION ALL BY NAME SELECT abs(2) ORDER BY 1", "abs(1)|abs(2)", "1|NULL;NULL|2"},
	} {
		described, err := c.PgConn().Prepare(c.ctx, "", test.sql, nil)
		must(t, err)
		wantEqual(t, headings(described.Fields), test.names)
		result := c.PgConn().ExecPrepared(c.ctx, "", nil, nil, nil).Read()
		must(t, result.Err)
		wantEqual(t, headings(result.FieldDescriptions), test.names)
		wantEqual(t, spell(result), test.rows)
	}
	rows, _ := c.Query(c.ctx, "SUBSCRIBE SELECT count(*) FROM events")
	wantEqual(t, rows.Next(), true)
	wantEqual(t, headings(rows.FieldDescriptions()), "_commit|_diff|count")
	must(t, c.PgConn().CancelRequest(c.ctx))
	rows.Close()
}
