package syntax

import (
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

// Target is the rows that an UPDATE or a DELETE changes.
type Target struct {
	Name Name
	// Rows picks each of them once. Its select list is the caller's to fill, with the help of Column.
	Rows  *Query
	alias string
}

// Column refers to a column of the changed rows.
func (t *Target) Column(name string) *Expr { return Ref(t.alias, name) }

// Assignment is one entry of SET.
type Assignment struct {
	Column Name
	Value  *Expr
}

// OnConflict is what INSERT does with a row whose key is taken: nothing, unless Set says otherwise.
type OnConflict struct {
	Offset int
	// Key is empty unless the clause names it.
	Key   []Name
	Set   []Assignment
	Where *Expr
}

func (c *cursor) delete() Statement {
	c.expect("FROM")
	s := &Delete{Target: c.target()}
	c.pickRows(&s.Target, "USING")
	return s
}

func (c *cursor) update() Statement {
	s := &Update{Target: c.target(), Set: c.assignments()}
	c.pickRows(&s.Target, "FROM")
	return s
}

func (c *cursor) target() Target {
	t := Target{Name: c.objectName()}
	bare := c.token.kind == quotedName || c.token.kind == wordToken && FormatName(c.token.text) == c.token.text && !c.is("SET")
	if t.alias = t.Name.Text; bare || c.accept("AS") {
		t.alias = c.name().Text
	}
	return t
}

// pickRows reads the rest of the statement: other tables after a keyword, and a condition.
func (c *cursor) pickRows(t *Target, joining string) {
	alias := schema.QuoteName(t.alias)
	from := "1 FROM " + schema.QuoteName(t.Name.Text) + " AS " + alias
	switch {
	case c.accept(joining):
		t.Rows = c.condition("SELECT DISTINCT ON ("+alias+"._id) "+from+", ", 1)
	case c.is("WHERE"):
		t.Rows = c.condition("SELECT "+from+" ", 0)
	case c.token.kind == endToken:
		t.Rows = c.queryOf("SELECT "+from, "", 0)
	default:
		c.fail(c.unexpected("WHERE"))
	}
}

// condition reads the rest of the statement after a prefix of ours, which has some modifiers. It must end with WHERE.
func (c *cursor) condition(prefix string, modifiers int) *Query {
	text, start := c.rest()
	return c.conditionOf(prefix, text, start, modifiers)
}

func (c *cursor) conditionOf(prefix, text string, start, modifiers int) *Query {
	q := c.queryOf(prefix, text, start)
	if q != nil && !q.isPlain(modifiers) {
		c.fail(fault.New(fault.Syntax, "only a condition may follow WHERE").At(start))
	}
	return q
}

func (q *Query) isPlain(modifiers int) bool {
	return q.Type == SelectNode && len(q.Modifiers) == modifiers && len(q.GroupSets) == 0 && !q.GroupsByAll() &&
		q.Having == nil && q.Qualify == nil && q.Sample == nil
}

func (c *cursor) assignments() (set []Assignment) {
	c.expect("SET")
	for more := true; more; more = c.accept(",") {
		column := c.name()
		c.expect("=")
		set = append(set, Assignment{column, c.value()})
	}
	return set
}

// value reads an expression that ends at a comma, FROM or WHERE.
func (c *cursor) value() *Expr {
	text, offset := c.until(func(last token) bool { return c.is(",") || c.is("WHERE") || c.is("FROM") && !last.is("DISTINCT") })
	if text == "" {
		c.fail(c.unexpected("a value"))
	}
	if strings.EqualFold(text, "DEFAULT") { // no column has one
		return Null()
	}
	q := c.queryOf("SELECT ", text, offset)
	if q == nil {
		return nil
	}
	if !q.isPlain(0) || len(q.Select) != 1 || q.Select[0].Alias != "" || q.Select[0].Class == Star {
		c.fail(fault.New(fault.Syntax, "expected one value").At(offset))
		return nil
	}
	return q.Select[0]
}
