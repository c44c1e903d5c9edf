package syntax

import (
	"context"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

func (c *cursor) insert() Statement {
	s, start := &Insert{}, c.token.start
	if c.expect("INTO", "OR REPLACE INTO", "OR IGNORE INTO") == "OR IGNORE INTO" {
		s.OnConflict = &OnConflict{Offset: start}
	}
	if s.Name = c.objectName(); c.atColumnList() {
		s.Columns = c.names()
	}
	text, offset := c.until(func(token) bool { return c.atOnConflict() })
	if text == "" {
		c.fail(c.unexpected("a query"))
	}
	if s.Query = c.queryOf("", text, offset); s.OnConflict == nil && c.token.kind != endToken {
		s.OnConflict = c.onConflict()
	}
	if s.Query != nil {
		// No column has a default, so DEFAULT means NULL.
		Visit(s.Query, func(e *Expr) {
			if e.Class == Default {
				*e = *Null()
			}
		}, func(*Table) {})
	}
	return s
}

// atColumnList tells "(a, b)" from a query in parentheses. A column may be called "values".
func (c *cursor) atColumnList() bool {
	inside := *c
	if !inside.accept("(") || !inside.atQuery() {
		return c.is("(")
	}
	inside.advance()
	return inside.is(",") || inside.is(")")
}

func (c *cursor) atOnConflict() bool {
	if !c.is("ON") {
		return false
	}
	ahead := *c
	return ahead.accept("ON CONFLICT") && (ahead.is("(") || ahead.is("DO"))
}

func (c *cursor) onConflict() *OnConflict {
	clause := &OnConflict{Offset: c.token.start}
	if c.expect("ON CONFLICT"); c.is("(") {
		clause.Key = c.names()
	}
	if c.expect("DO NOTHING", "DO UPDATE") == "DO NOTHING" {
		return clause
	}
	if clause.Set = c.assignments(); c.is("WHERE") {
		if q := c.condition("SELECT 1 ", 0); q != nil {
			clause.Where = q.Where
		}
	}
	return clause
}

// ConflictUpdate returns the UPDATE that a clause makes of a table's rows. The clauses that follow the
// table's name pick them, and end with WHERE.
func (p *Parser) ConflictUpdate(ctx context.Context, table, clauses string, clause *OnConflict) (*Update, error) {
	q, err := p.ParseQuery(ctx, "SELECT 1 FROM "+schema.QuoteName(table)+clauses)
	if err != nil {
		return nil, fault.From(err).At(-1)
	}
	if clause.Where != nil {
		q.Where = &Expr{Class: Conjunction, Type: "CONJUNCTION_AND", Children: []*Expr{q.Where, clause.Where}}
	}
	return &Update{Target: Target{Rows: q, alias: table}, Set: clause.Set}, nil
}
