package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

// resolved is what a query's names mean. In its tree, each table of the catalog is a Hole that indexes
// inputs, and each BaseTable that remains is a CTE and indexes ctes.
type resolved struct {
	*Planner
	ctx       context.Context
	functions functions
	catalog   Catalog
	inputs    []Input
	// ctes has nil for a CTE inside its own recursive body.
	ctes []*syntax.CTE
	// named holds the hidden columns that the part being resolved mentions.
	named []string
	// cteColumns and intervals remember what has been worked out, by index and by SQL.
	cteColumns map[int][]output
	intervals  map[string]*interval
	// tablesInlined counts up to mostInlined.
	tablesInlined int
	err           error
}

type scopedCTE struct {
	name  string
	index int
}

func (p *Planner) resolve(ctx context.Context, q *syntax.Query, catalog Catalog) (*resolved, *syntax.Query, error) {
	functions, err := p.functions()
	if err != nil {
		return nil, nil, err
	}
	r := &resolved{
		Planner: p, ctx: ctx, functions: functions, catalog: catalog, cteColumns: map[int][]output{}, intervals: map[string]*interval{},
	}
	q = r.query(q, nil)
	return r, q, r.err
}

func (r *resolved) fail(err error) { r.err = cmp.Or(r.err, err) }

// query resolves one node. A CTE sees those before it, and itself only in the second half of a recursive union.
func (r *resolved) query(q *syntax.Query, scope []scopedCTE) *syntax.Query {
	var entries []*syntax.CTE
	for _, entry := range q.With.Entries {
		cte := *entry
		cte.Body.Query = r.query(entry.Body.Query, scope)
		cte.Body.Keys = r.mapper(scope).InQuery(&syntax.Query{Select: entry.Body.Keys}).Select
		entries, scope, r.ctes = append(entries, &cte), append(slices.Clip(scope), scopedCTE{cte.Name, len(r.ctes)}), append(r.ctes, &cte)
	}
	body := *q
	body.With.Entries, body.Right = nil, nil
	body.Select = nameSubqueries(q.Select)
	defer r.mention(&body)()
	result := r.mapper(scope).InQuery(&body)
	if result.With.Entries = entries; q.Right != nil {
		r.ctes = append(r.ctes, nil)
		result.Right = r.query(q.Right, append(slices.Clip(scope), scopedCTE{q.CTEName, len(r.ctes) - 1}))
	}
	return r.withHiddenLeftOut(result)
}

// nameSubqueries keeps our own SQL out of the names that DuckDB gives to unnamed columns.
func nameSubqueries(items []*syntax.Expr) []*syntax.Expr {
	items = slices.Clone(items)
	for i, item := range items {
		if item.Alias == "" && (item.Has(isClass(syntax.SubqueryExpr)) || item.Has(isSketch) || item.Has(callsModel)) && !item.Has(isClass(syntax.Star)) {
			items[i] = item.As(item.SQL())
		}
	}
	return items
}

func (r *resolved) mapper(scope []scopedCTE) syntax.Mapper {
	var m syntax.Mapper
	m.Query = func(q *syntax.Query) *syntax.Query { return r.query(q, scope) }
	m.Expr = func(e *syntax.Expr) *syntax.Expr {
		if e.Class == syntax.Function || e.Class == syntax.Window {
			r.fail(r.functions.check(e))
		}
		if callsModel(e) {
			r.fail(r.resolveModel(e))
		}
		if isSketch(e) {
			return r.sketch(m.InExpr(e))
		}
		return r.withoutSchema(m.InExpr(e))
	}
	m.Table = func(t *syntax.Table) *syntax.Table {
		switch t.Type {
		case syntax.Join:
			return r.naturalByVisible(m.InTable(t))
		case syntax.Pivot:
			// A pivot groups by all that it is offered, so only its own clauses can ask for a hidden column.
			clauses := *t
			clauses.Source = nil
			defer r.mention(&syntax.Query{From: &clauses})()
			return m.InTable(t)
		case syntax.BaseTable:
			return r.table(m.InTable(t), scope)
		case syntax.TableFunction:
			if slices.Contains(windowFunctions, t.Function.FunctionName()) {
				return r.windowed(t, m)
			}
			r.fail(checkTableFunction(t))
			call := *t
			call.Function = m.InExpr(t.Function)
			return &call
		default:
			return m.InTable(t)
		}
	}
	return m
}

func (r *resolved) table(t *syntax.Table, scope []scopedCTE) *syntax.Table {
	for _, cte := range slices.Backward(scope) {
		recurring := t.Catalog == "" && sameName(t.Schema, "recurring") && r.ctes[cte.index] == nil
		if (t.Schema == "" || recurring) && sameName(cte.name, t.Name) {
			if t.Input = cte.index; t.At != nil {
				r.fail(fault.New(fault.Invalid, "AT goes on a stream or view, and %s is a CTE", t.Name).At(t.Offset()))
			}
			// DuckDB folds the case of ASCII only, and must find the CTE that we found.
			t.Alias, t.Name = cmp.Or(t.Alias, t.Name), cte.name
			return t
		}
	}
	schemaName := t.Schema
	if t.Catalog != "" {
		schemaName = t.Catalog + "." + t.Schema
	} else if isDefaultSchema(schemaName) {
		schemaName = ""
	}
	relation, err := r.catalog.Lookup(schemaName, t.Name)
	if err != nil {
		r.fail(fault.From(err).At(t.Offset()))
	}
	input := Input{Relation: relation}
	for _, column := range relation.Columns {
		if column.Hidden && !hasName(r.named, column.Name) {
			input.withheld = append(input.withheld, column.Name)
		}
	}
	if t.At != nil {
		if t.At.Expr.Has(isClass(syntax.SubqueryExpr)) {
			r.fail(fault.New(fault.Unsupported, "AT takes a constant, not a subquery").At(t.At.Expr.Offset()))
		} else if t.At.Expr.Has(callsModel) {
			r.fail(fault.New(fault.Unsupported, "AT takes a constant, not a prediction").At(t.At.Expr.Offset()))
		}
		input.At = &At{Unit: t.At.Unit, SQL: t.At.Expr.SQL()}
		input.atClock = t.At.Expr.Has(readsClock)
	}
	r.inputs = append(r.inputs, input)
	return &syntax.Table{
		Place: t.Place, Type: syntax.Hole, Input: len(r.inputs) - 1, Alias: cmp.Or(t.Alias, t.Name), Columns: t.Columns, Sample: t.Sample,
	}
}

func isDefaultSchema(name string) bool { return sameName(name, "main") || sameName(name, "public") }

// withoutSchema shortens sys.commits.tag to commits.tag, since a hole has an alias and no schema.
func (r *resolved) withoutSchema(e *syntax.Expr) *syntax.Expr {
	// A database's name may come first.
	for at := range min(len(e.Names)-2, 2) {
		if slices.ContainsFunc(r.inputs, func(in Input) bool {
			inSchema := sameName(in.Relation.Schema, e.Names[at]) || in.Relation.Schema == "" && isDefaultSchema(e.Names[at])
			return inSchema && sameName(in.Relation.Name, e.Names[at+1])
		}) {
			e.Names = e.Names[at+1:]
			break
		}
	}
	return e
}
