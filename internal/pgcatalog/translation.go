package pgcatalog

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

// mostNodes bounds a translation, since a function that repeats its argument doubles at each nesting.
const mostNodes = 100_000

// translation rewrites one query.
type translation struct {
	*Catalog
	*facts
	*usage
	ctx context.Context
	// vectors holds the aliases that the query gives to int2vector and oidvector columns.
	vectors map[string]bool
	nodes   int
	err     error
}

func (t *translation) fail(err error) { t.err = cmp.Or(t.err, err) }

func (t *translation) mapper() syntax.Mapper {
	return syntax.Mapper{Expr: t.expr, Table: t.table, Query: t.query}
}

func (t *translation) query(original *syntax.Query) *syntax.Query {
	q := t.mapper().InQuery(original)
	for i, item := range original.Select {
		if item.Alias != "" && t.isVector(item) {
			t.vectors[strings.ToLower(item.Alias)] = true
		}
		// Beside Freshet's objects, only what was rewritten is named anew.
		if name := columnName(item); item.Alias == "" && (!t.readsObjects || item.Has(t.isRewritten)) && !item.Has(isStar) {
			q.Select[i] = q.Select[i].As(name)
		}
	}
	return q
}

func isStar(e *syntax.Expr) bool { return e.Class == syntax.Star }

func (t *translation) isRewritten(e *syntax.Expr) bool {
	return templateOf(e) != "" || t.isSessionWord(bareWord(e)) || e.Class == syntax.Cast && isCatalogType(e.CastType)
}

func (t *translation) table(table *syntax.Table) *syntax.Table {
	if r := t.relationOf(table); r != nil && table.At == nil {
		sql := strings.ReplaceAll(r.sql(), "$attributes", strconv.FormatBool(t.readsAttributes))
		return verbatim(table, cmp.Or(table.Alias, strings.TrimSuffix(r.name, "()")), t.fill(sql))
	}
	switch {
	case table.Type == listTable:
		return verbatim(table, table.Name, "FROM "+t.lend(table.Name))
	case table.Type == syntax.BaseTable && isCatalogSchema(table.Schema):
		t.fail(fault.New(fault.NotFound, "there is no table %s.%s", table.Schema, table.Name).
			WithHint("Freshet has a part of the catalog, which pg_catalog.pg_class lists").At(table.Offset()))
	case table.Type == syntax.TableFunction && (templateOf(table.Function) != "" || slices.Contains(scalarsInFrom, table.Function.FunctionName())):
		// In Postgres any function can be a table, of one column that is named as the table is.
		name := cmp.Or(table.Alias, table.Function.Name)
		return (&syntax.Query{Type: syntax.SelectNode, Select: []*syntax.Expr{t.expr(table.Function).As(name)}}).As(name, table.Columns...)
	case table.Type == syntax.TableFunction:
		call := *table
		call.Function = t.mapper().InExpr(table.Function)
		return &call
	}
	return t.mapper().InTable(table)
}

var scalarsInFrom = []string{"string_to_array", "regexp_split_to_array", "regexp_split_to_table", "generate_subscripts"}

// verbatim puts a SELECT of ours in a table's place.
func verbatim(table *syntax.Table, alias, sql string) *syntax.Table {
	return &syntax.Table{
		Place: table.Place, Type: syntax.TableFunction, Alias: alias, Columns: table.Columns, Sample: table.Sample,
		Function: &syntax.Expr{Class: syntax.Verbatim, Text: "(" + sql + ")"},
	}
}

func (t *translation) expr(e *syntax.Expr) *syntax.Expr {
	if t.nodes++; t.nodes > mostNodes {
		t.fail(fault.New(fault.TooLarge, "the query grows too large when the catalog's functions are written out").At(e.Offset()))
	}
	switch word := bareWord(e); {
	case t.err != nil:
		return e
	case t.isSessionWord(word):
		return t.expand(sessionWords[word], e)
	case templateOf(e) != "":
		return t.call(e)
	case e.Class == syntax.Cast:
		return t.cast(e)
	case len(e.Names) == 3 && isCatalogSchema(e.Names[0]):
		shorter := *e
		shorter.Names = e.Names[1:]
		return &shorter
	case t.readsObjects:
		return t.mapper().InExpr(e)
	case e.Name == "||" && len(e.Args) == 2:
		return syntax.Infix(t.expr(shown(e.Args[0].Expr)), "||", t.expr(shown(e.Args[1].Expr))).As(e.Alias)
	case e.FunctionName() == "format" && len(e.Args) > 0:
		return t.format(e)
	default:
		return t.asInPostgres(t.mapper().InExpr(e))
	}
}

// asInPostgres changes what both dialects accept but understand differently. e is a copy.
func (t *translation) asInPostgres(e *syntax.Expr) *syntax.Expr {
	switch name := e.FunctionName(); {
	case name == "/" && e.IsOperator:
		e.Name = "//"
	case name == "generate_series":
		return syntax.Call("unnest", e.As("")).As(e.Alias)
	case name == "generate_subscripts" && len(e.Args) > 0 && t.isVector(e.Args[0].Expr):
		return syntax.Infix(e.As(""), "-", syntax.Integer(1)).As(e.Alias)
	case e.Type == "ARRAY_EXTRACT" && t.isVector(e.Children[0]):
		e.Children[1] = syntax.Infix(e.Children[1], "+", syntax.Integer(1))
	}
	return e
}

// isVector recognizes the arrays that count from 0.
func (t *translation) isVector(e *syntax.Expr) bool {
	if e.Class != syntax.ColumnRef {
		return false
	}
	name := strings.ToLower(e.Names[len(e.Names)-1])
	return t.vectors[name] || vectorColumns()[name]
}
