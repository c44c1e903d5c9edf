package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

// View is how a view is kept and read.
type View struct {
	Columns []Column
	// Described is Columns as DuckDB gives them.
	Described []duck.Column
	// Finish gives the view's rows, by position, from its folds' results and whatever it reads directly.
	Finish *Template
	Folds  []*Fold
	// Reasons says why Finish reads raw rows, if it does.
	Reasons []string
	Reads   []Relation
	Steps   []Step
	// Rowwise says that the view has a row for each of some raw rows, so that reading it all is reading history.
	Rowwise bool
	// Linear says that the rows of Finish over some partials are those over each of them, put together.
	Linear bool
}

// PlainView plans a view that keeps no state.
func (p *Planner) PlainView(ctx context.Context, q *syntax.Query, catalog Catalog) (*View, error) {
	r, q, err := p.resolve(ctx, q, catalog)
	if err != nil {
		return nil, err
	}
	v, _, err := p.unfolded(ctx, r, q)
	if err == nil && slices.ContainsFunc(v.Reads, func(read Relation) bool { return read.Kind != ViewKind && read.Kind != Table }) {
		v.Reasons = []string{"a plain view keeps no state"}
	}
	return v, err
}

// unfolded plans a view as its query stands, which is also where the user's mistakes show.
func (p *Planner) unfolded(ctx context.Context, r *resolved, q *syntax.Query) (*View, []duck.Column, error) {
	var err error
	syntax.Visit(q, func(e *syntax.Expr) {
		if e.Class == syntax.Parameter {
			err = fault.New(fault.Invalid, "a view cannot have parameters").At(e.Offset())
		}
	}, func(*syntax.Table) {})
	if err != nil {
		return nil, nil, err
	}
	v := &View{}
	if v.Finish, err = r.viewTemplate(q); err != nil {
		return nil, nil, err
	}
	columns, err := p.Describe(ctx, v.Finish)
	if err != nil {
		return nil, nil, err
	}
	for _, column := range columns {
		if slices.ContainsFunc(v.Columns, func(c Column) bool { return sameName(c.Name, column.Name) }) {
			return nil, nil, fault.New(fault.Invalid, "the view has two columns named %q", column.Name).WithHint("rename one with AS")
		}
		v.Columns = append(v.Columns, Column{Name: column.Name, Type: column.Plain})
	}
	v.Described = columns
	for _, input := range r.inputs {
		v.Reads = append(v.Reads, input.Relation)
	}
	return v, columns, nil
}

// View plans a materialized view. Each SELECT in it whose rows come straight from streams becomes a fold.
// What cannot be shown to give the same columns that way is recomputed.
func (p *Planner) View(ctx context.Context, q *syntax.Query, catalog Catalog) (*View, error) {
	r, q, err := p.resolve(ctx, q, catalog)
	if err != nil {
		return nil, err
	}
	v, columns, err := p.unfolded(ctx, r, q)
	q = r.inlined(q)
	if err := cmp.Or(r.checkRepeatable(q), err, r.err); err != nil {
		return nil, err
	}
	var setback whyNot
	for _, mayFold := range []bool{true, false} {
		f := &folder{resolved: r, mayFold: mayFold, why: map[string]whyNot{}}
		rewritten := f.query(q, true)
		finish, err := r.viewTemplate(rewritten)
		if err == nil {
			err = p.sameTypes(ctx, finish, columns)
		}
		if err == nil {
			v.Finish, v.Steps, v.Rowwise, v.Linear = finish, f.steps, f.rowwise, r.isLinear(rewritten) && !slices.ContainsFunc(finish.Inputs, Input.isModel)
			v.explain(f.why, setback)
			return v, ctx.Err()
		}
		setback = cmp.Or(setback, because("its SELECT cannot be split (%v)", err))
	}
	v.explain(nil, setback)
	return v, ctx.Err()
}

func (r *resolved) checkRepeatable(q *syntax.Query) (err error) {
	refuse := func(what string, offset int) {
		err = fault.New(fault.Invalid, "a materialized view must give the same rows each time, so it cannot use %s", what).At(offset)
	}
	var m syntax.Mapper
	m.Expr = func(e *syntax.Expr) *syntax.Expr {
		if r.functions.isVolatile(e) {
			refuse(e.Name+"()", e.Offset())
		}
		return m.InExpr(e)
	}
	m.Table = func(t *syntax.Table) *syntax.Table {
		if t.Sample != nil {
			refuse("a sample", t.Offset())
		}
		if t.Type == syntax.Hole && r.inputs[t.Input].At != nil {
			err = fault.New(fault.Invalid, "a materialized view follows the latest commit, so it cannot use AT").
				WithHint("put AT on the view when you read it").At(t.Offset())
		}
		return m.InTable(t)
	}
	m.Query = func(q *syntax.Query) *syntax.Query {
		if q.Sample != nil {
			refuse("a sample", -1)
		}
		return m.InQuery(q)
	}
	m.Query(q)
	return err
}

func (p *Planner) sameTypes(ctx context.Context, finish *Template, want []duck.Column) error {
	got, err := p.Describe(ctx, finish)
	if err == nil && !slices.EqualFunc(got, want, func(a, b duck.Column) bool { return a.Plain == b.Plain }) {
		return fault.New(fault.Unsupported, "its columns' types would change")
	}
	return err
}
