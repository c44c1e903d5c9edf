package syntax

import (
	"slices"
	"strconv"
	"strings"
)

// Verb names what a statement does, from its first words: SELECT for any query, INSERT, CREATE MATERIALIZED VIEW.
func Verb(text string) string {
	c := cursor{lexer: lexer{source: text}}
	if c.advance(); c.atQuery() {
		return "SELECT"
	}
	verb := strings.ToUpper(c.advance().text)
	switch verb {
	case "CREATE", "ALTER", "DROP", "UNDROP":
		if c.accept("OR REPLACE"); c.accept("MATERIALIZED") {
			verb += " MATERIALIZED"
		}
		return verb + " " + strings.ToUpper(c.token.text)
	case "DESC":
		return "DESCRIBE"
	default:
		return verb
	}
}

// OnlyReads reports whether statements with a verb change nothing.
func OnlyReads(verb string) bool {
	return slices.Contains([]string{"SELECT", "SHOW", "DESCRIBE", "EXPLAIN", "PREVIEW", "VERIFY"}, verb)
}

// CountParams returns the highest number among a statement's $1, $2 and so on.
func CountParams(text string) (count int) {
	if !strings.Contains(text, "$") {
		return 0
	}
	l := lexer{source: text}
	for last, t := (token{}), l.next(); t.kind != endToken; last, t = t, l.next() {
		if last.is("$") && t.kind == wordToken && t.start == last.end {
			n, _ := strconv.Atoi(t.text) // a name counts for nothing, and too many digits for the most
			count = max(count, n)
		}
	}
	return count
}

// ParamNumber returns n if the expression is $n, and otherwise 0.
func (e *Expr) ParamNumber() int {
	if e.Class != Parameter {
		return 0
	}
	n, _ := strconv.Atoi(e.Param)
	return n
}
