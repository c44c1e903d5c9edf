package plan

import (
	"slices"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/syntax"
)

// template numbers the holes that a tree still has, and prints it.
func (r *resolved) template(q *syntax.Query) (*Template, error) {
	t, _, err := r.numbered(q)
	return t, err
}

// viewTemplate is template for a query that is read through filters.
func (r *resolved) viewTemplate(q *syntax.Query) (*Template, error) {
	t, numbers, err := r.numbered(q)
	for _, column := range r.selected(q) {
		t.origins = append(t.origins, mapEach(column.origins(), func(o origin) origin {
			o.input = numbers[o.input]
			return o
		}))
	}
	return t, err
}

func (r *resolved) numbered(q *syntax.Query) (t *Template, numbers map[int]int, err error) {
	t, numbers = &Template{}, map[int]int{}
	bounds := map[int][]Bound{}
	var m syntax.Mapper
	m.Expr = func(e *syntax.Expr) *syntax.Expr {
		t.UsesClock = t.UsesClock || readsClock(e)
		if callsModel(e) && r.err == nil {
			return r.callback(m.InExpr(e), t)
		}
		return m.InExpr(e)
	}
	m.Query = func(q *syntax.Query) *syntax.Query {
		r.findBounds(q, bounds)
		return m.InQuery(q)
	}
	m.Table = func(table *syntax.Table) *syntax.Table {
		if table.Type != syntax.Hole {
			return m.InTable(table)
		}
		input, hole := r.inputs[table.Input], *table
		input.Bounds = append(slices.Clip(input.Bounds), bounds[table.Input]...)
		t.UsesClock = t.UsesClock || input.atClock
		t.Inputs, hole.Input, numbers[table.Input] = append(t.Inputs, input), len(t.Inputs), len(t.Inputs)
		if input.Fold != nil || input.Relation.Kind != Stream && input.Relation.Kind != Table {
			return &hole
		}
		offered := &syntax.Query{Type: syntax.SelectNode, From: &syntax.Table{Type: syntax.Hole, Input: hole.Input}}
		for _, column := range input.offered() {
			offered.Select = append(offered.Select, syntax.Ref(column.Name))
		}
		hole.Type, hole.Subquery = syntax.Subquery, &syntax.Nested{Query: offered}
		return &hole
	}
	t.printed, err = syntax.Print(m.Query(q))
	return t, numbers, err
}

// describe returns a query's columns. It fails for one that needs anything of a query around it.
func (r *resolved) describe(q *syntax.Query) (*Template, []duck.Column, error) {
	t, err := r.template(q)
	if err != nil {
		return nil, nil, err
	}
	columns, err := r.Describe(r.ctx, t)
	return t, columns, err
}

func (r *resolved) hole(input Input) *syntax.Table {
	r.inputs = append(r.inputs, input)
	return &syntax.Table{Type: syntax.Hole, Input: len(r.inputs) - 1}
}

// ours parses a query that the planner wrote, in which freshet_rows stands for a table. Its mistakes are at place.
func (r *resolved) ours(sql string, rows *syntax.Table, place syntax.Place) *syntax.Query {
	q, err := r.parser.ParseQuery(r.ctx, sql)
	if err != nil {
		r.fail(err)
		return syntax.SelectAll(rows)
	}
	syntax.Visit(q, func(e *syntax.Expr) { e.Place = place }, func(t *syntax.Table) { t.Place = place })
	m := &syntax.Mapper{}
	m.Table = func(t *syntax.Table) *syntax.Table {
		if t.Type == syntax.BaseTable {
			return rows
		}
		return m.InTable(t)
	}
	return syntax.Deep(m).Query(q)
}
