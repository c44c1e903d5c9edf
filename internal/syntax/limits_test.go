package syntax

import (
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/fault"
)

func nest(open, inner, closing string, times int) string {
	return strings.Repeat(open, times) + inner + strings.Repeat(closing, times)
}

func TestQueriesPastALimitAreRefusedBeforeDuckDBSeesThem(t *testing.T) {
	const many = 20_000
	unconnected := NewParser(nil)
	for name, sql := range map[string]string{
		"parentheses":    "SELECT " + nest("(", "1 1 +", ")", many),
		"CASE":           "SELECT " + nest("CASE WHEN a THEN ", "1", " END", many),
		"sum":            "SELECT " + nest("a + ", "1", "", many),
		"signs":          "SELECT " + nest("+", "1", "", many),
		"NOT":            "SELECT " + nest("NOT ", "a", "", many),
		"casts":          "SELECT " + nest("", "a", "::INT", many),
		"list types":     "SELECT " + nest("", "a::INT", "[]", many),
		"lambdas":        "SELECT " + nest("lambda x: ", "a", "", many),
		"set operations": nest("", "SELECT 1", " EXCEPT SELECT 1", many),
		"joins":          nest("", "FROM a", " JOIN a ON b", many),
		"commas":         nest("", "FROM a", ", a", many),
		"copied CASE":    "SELECT " + nest("CASE ", "a", " WHEN 1 THEN 1 WHEN 2 THEN 2 END", 30),
		"copied NULLIF":  "SELECT " + nest("nullif(", "a", ", 1)", 30),
		"copied ARRAY":   "SELECT " + nest("ARRAY(SELECT 1 ORDER BY ", "a", ")", 30),
		"copied windows": nest("SELECT sum(a) OVER w, sum(b) OVER w WINDOW w AS (ORDER BY (", "SELECT 1", "))", 30),
		"tokens":         "SELECT 1 IN (" + strings.Repeat("1,", MaxTokens) + "1)",
	} {
		if _, err := unconnected.Parse(t.Context(), sql); !fault.Is(err, fault.TooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLargeQueriesWithinTheLimitsRun(t *testing.T) {
	p := newParser(t)
	for _, sql := range []string{
		"SELECT " + nest("1 + ", "1", "", MaxDepth-1),
		"SELECT " + nest("'a' || ", "'a'", "", MaxDepth-1),
		"SELECT " + nest("abs(", "1", ")", MaxNesting),
		"SELECT " + nest("1 + 1 = 3 OR ", "true", "", 2000),
		"SELECT CASE 1 + 1 " + strings.Repeat("WHEN -1 THEN 1 + 1 ", 1000) + "END",
		"SELECT 1 IN (" + strings.Repeat("-1, ", 2000) + "1)",
		nest("", "SELECT 1", " UNION ALL SELECT 1", 200),
	} {
		answer(t, p.db, reprint(t, p, sql))
	}
}

func TestOnlyASelectFitsTheTree(t *testing.T) {
	p := newParser(t)
	for sql, code := range map[string]fault.Code{
		"WITH x AS (COPY t TO 'file') SELECT 1":                       fault.Forbidden,
		"WITH x AS (INSERT INTO t VALUES (1)) SELECT 1":               fault.Forbidden,
		"SELECT (WITH x AS (DELETE FROM t RETURNING a) FROM x)":       fault.Forbidden,
		"FROM (WITH x AS (UPDATE t SET a = 1) SELECT 1)":              fault.Forbidden,
		"FROM (DESCRIBE t)":                                           fault.Forbidden,
		"FROM (SUMMARIZE t)":                                          fault.Forbidden,
		"FROM (SHOW TABLES)":                                          fault.Forbidden,
		"ATTACH 'file'":                                               fault.Forbidden,
		"WITH x AS (SELECT 1) INSERT INTO t FROM x":                   fault.Unsupported,
		"SELECT sum(a) EXPORT_STATE":                                  fault.Unsupported,
		"FROM t JOIN BY (TYPE mark) u ON true":                        fault.Unsupported,
		"PIVOT t ON a USING sum(b)":                                   fault.Unsupported,
		"MERGE t":                                                     fault.Unsupported,
		"CREATE MODEL m WITH (algorithm = 'tree')":                    fault.Syntax,
		"SELECT 1; SELECT 2":                                          fault.Syntax,
		"REVERT COMMITS WHERE true) UNION (SELECT 1":                  fault.Syntax,
		"REVERT COMMITS WHERE tag = 'x' ORDER BY \"commit\" LIMIT 1 ": fault.Syntax,
	} {
		if _, err := p.Parse(t.Context(), sql); !fault.Is(err, code) {
			t.Errorf("%s: got %v, want %s", sql, err, code)
		}
	}
	if _, err := p.Parse(t.Context(), `SELECT E'a\x00b'`); err == nil {
		t.Error("a string with a NUL would cut the printed SQL short")
	}
}
