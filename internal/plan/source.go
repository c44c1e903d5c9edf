package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/internal/syntax"
)

// whyNot is the reason that a part of a view cannot be folded.
type whyNot string

func because(format string, args ...any) whyNot { return whyNot(fmt.Sprintf(format, args...)) }

// source is a FROM clause in flat form: the rows that a fold can take as they come, what is joined to them
// later, and conditions. Its expressions are over the columns of all those, which have distinct names.
type source struct {
	// rows is nil while no stream has been found.
	rows    *feed
	sides   []side
	session *session
	alias   string
	columns []sourceColumn
	filters []*syntax.Expr
}

type sourceColumn struct {
	table, name string
	expr        *syntax.Expr
	// merged says that USING has made it one with a column before it.
	merged bool
}

// session is a SESSION(...) over a source's rows that pass some filters. The source's own come after.
type session struct {
	syntax.Session
	filters []*syntax.Expr
}

// The columns that a session adds.
const sessionStart, sessionEnd = "session." + windowStart, "session." + windowEnd

// sourceOf sees through subqueries and views that only filter, project, join and unite.
func (r *resolved) sourceOf(t *syntax.Table) (s *source, why whyNot) {
	switch {
	case t == nil || t.Type == syntax.NoTable:
		return nil, "it is read in a subquery of an expression"
	case t.Sample != nil:
		return nil, "a sample depends on all rows"
	case t.Type == syntax.Join:
		if s, why = r.join(t); s != nil && s.rows == nil {
			s = nil
		}
	case t.Type == syntax.Hole:
		s, why = r.inputSource(r.inputs[t.Input])
	case t.Session != nil:
		s, why = r.sessionSource(t)
	case t.Type == syntax.Subquery && t.Subquery.Query.Type == syntax.SetOperation:
		s, why = r.union(t.Subquery.Query)
	case t.Type == syntax.Subquery:
		s, why = r.projection(t.Subquery.Query)
	}
	if s == nil {
		return nil, cmp.Or(why, "its rows are not used one by one")
	}
	s.name(t)
	return s, ""
}

// name applies a table's alias.
func (s *source) name(t *syntax.Table) {
	s.alias = t.Alias
	for i := range s.columns {
		s.columns[i].table = cmp.Or(t.Alias, s.columns[i].table)
		if i < len(t.Columns) {
			s.columns[i].name = t.Columns[i]
		}
	}
}

func (r *resolved) inputSource(input Input) (*source, whyNot) {
	if input.Relation.Body != nil {
		return r.viewSource(input.Relation)
	}
	if input.Relation.Kind != Stream || input.Fold != nil || input.Guard != nil {
		return nil, ""
	}
	s := &source{rows: &feed{Relation: input.Relation}}
	for _, column := range input.offered() {
		s.columns = append(s.columns, sourceColumn{name: column.Name, expr: syntax.Ref(column.Name)})
	}
	return s, ""
}

// viewSource takes in a materialized view's query, with the rule that it leaves out a row on which any column fails.
func (r *resolved) viewSource(view Relation) (*source, whyNot) {
	s, why := r.sourceOf(r.bodyOf(view))
	if s == nil {
		return nil, why
	}
	for _, column := range s.columns {
		if canFail(column.expr) && !s.isLate(column.expr) {
			s.filters = append(s.filters, succeeds(column.expr))
		}
	}
	return s, ""
}

func (r *resolved) projection(q *syntax.Query) (*source, whyNot) {
	if q.Type != syntax.SelectNode || len(q.Modifiers) > 0 || len(q.GroupSets) > 0 || q.GroupsByAll() || q.Having != nil || q.Qualify != nil {
		return nil, ""
	}
	b, why := r.blockOf(q)
	if b == nil {
		return nil, why
	}
	s := &source{rows: b.rows, sides: b.sides, session: b.session, filters: b.filters}
	for i, item := range b.items {
		value := b.values[i]
		if value.Has(r.functions.looksBeyondRow) {
			return nil, r.whyNotRowwise(value)
		}
		if !readsRow(value) {
			// A constant column is still a column: GROUP BY ALL groups by it, and it has a type where a literal adapts.
			value = onEachRow(value)
		}
		s.columns = append(s.columns, sourceColumn{name: item.Alias, expr: value})
	}
	for _, filter := range b.filters {
		if filter.Has(r.functions.looksBeyondRow) && !r.isMembership(filter) {
			return nil, r.whyNotRowwise(filter)
		}
	}
	return s, b.why
}

func (r *resolved) sessionSource(t *syntax.Table) (*source, whyNot) {
	b, why := r.blockOf(syntax.SelectAll(sessionRows(t)))
	switch {
	case b == nil:
		return nil, why
	case b.session != nil || len(b.sides) > 0 || slices.ContainsFunc(b.filters, r.isMembership):
		return nil, "its sessions depend on the rows of something else"
	}
	s := &source{rows: b.rows, session: &session{filters: b.filters}}
	s.session.Session = syntax.Session{Time: b.value(t.Session.Time), Partition: mapEach(t.Session.Partition, b.value), Gap: t.Session.Gap}
	for _, column := range b.columns {
		if !hasName([]string{windowStart, windowEnd}, column.name) {
			s.columns = append(s.columns, column)
		}
	}
	s.columns = append(s.columns, sourceColumn{name: windowStart, expr: syntax.Ref(sessionStart)}, sourceColumn{name: windowEnd, expr: syntax.Ref(sessionEnd)})
	return s, ""
}

// union makes one feed of the branches of a UNION ALL.
func (r *resolved) union(q *syntax.Query) (*source, whyNot) {
	if q.Operator != "UNION" || q.All != nil && !*q.All || len(q.Modifiers) > 0 {
		return nil, "a set operation other than UNION ALL compares all its rows"
	}
	rows := &feed{}
	for _, child := range q.Children {
		branch, why := r.sourceOf(child.As(""))
		switch {
		case branch == nil:
			return nil, why
		case branch.session != nil || len(branch.sides) > 0 || slices.ContainsFunc(branch.filters, r.isMembership):
			return nil, "a branch of its UNION ALL depends on the rows of something else"
		}
		values := mapEach(branch.columns, func(c sourceColumn) *syntax.Expr { return c.expr })
		rows.branches = append(rows.branches, arm{rows: branch.rows, guard: Guard{branch.rows.Relation, branch.filters, values}})
	}
	_, columns, err := r.describe(q)
	if err != nil {
		return nil, "it refers to an outer query"
	}
	s := &source{rows: rows}
	for _, column := range columns {
		flat := freshName("union."+column.Name, rows.Columns)
		rows.Columns = append(rows.Columns, Column{Name: flat, Type: column.Plain})
		s.columns = append(s.columns, sourceColumn{name: column.Name, expr: syntax.Ref(flat)})
	}
	rows.stamp(rows.branches)
	return s, ""
}

// isMembership recognizes x [NOT] IN (a query that stands alone), which is a join by x.
func (r *resolved) isMembership(e *syntax.Expr) bool {
	if e.Type == "OPERATOR_NOT" {
		e = e.Children[0]
	}
	if e.SubqueryType != "ANY" || e.Comparison != "COMPARE_EQUAL" || e.Child.Has(r.functions.looksBeyondRow) {
		return false
	}
	_, _, err := r.describe(e.Subquery.Query)
	return err == nil
}

// isLate reports whether an expression reads a column that is not there until the finish.
func (s *source) isLate(e *syntax.Expr) bool {
	return e.Has(func(part *syntax.Expr) bool {
		return len(part.Names) == 1 && (s.session != nil && (part.Names[0] == sessionStart || part.Names[0] == sessionEnd) ||
			slices.ContainsFunc(s.sides, func(each side) bool { return hasColumn(each.columns, part.Names[0]) }))
	})
}

// column finds the source's column that a name begins with, and returns the fields named after it.
func (s *source) column(names []string) (*sourceColumn, []string) {
	for _, skip := range []int{1, 0} {
		if i := slices.IndexFunc(s.columns, func(c sourceColumn) bool {
			return skip < len(names) && sameName(c.name, names[skip]) && (skip == 0 && !c.merged || skip == 1 && sameName(c.table, names[0]))
		}); i >= 0 {
			return &s.columns[i], names[skip+1:]
		}
	}
	return nil, nil
}

func (r *resolved) whyNotRowwise(e *syntax.Expr) whyNot {
	switch {
	case e.Has(readsClock):
		return because("%s reads the clock for each raw row", e.SQL())
	case e.Has(callsModel):
		return because("%s changes for each raw row as the model learns", e.SQL())
	case e.Has(isClass(syntax.Window)):
		return "a window function runs over its raw rows"
	case e.Has(isClass(syntax.SubqueryExpr)):
		return "a subquery is evaluated for each raw row"
	default:
		return because("%s does not give one value from one row", e.SQL())
	}
}
