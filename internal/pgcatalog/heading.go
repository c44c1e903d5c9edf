package pgcatalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/syntax"
)

// withHeadings names the result's columns as Postgres does, except where a name would change the rows.
func withHeadings(q *syntax.Query, objects plan.Catalog) *syntax.Query {
	return headed(q, survey(q, objects).declared, map[string]bool{})
}

// headed gathers the bare names in ORDER BY and DISTINCT ON, where an alias would take the place of a column.
func headed(original *syntax.Query, declared, keys map[string]bool) *syntax.Query {
	for _, modifier := range original.Modifiers {
		for _, order := range modifier.Orders {
			keys[keyWord(order.Expr)] = true
		}
		for _, key := range modifier.On {
			keys[keyWord(key)] = true
		}
	}
	q := *original
	q.Select, q.Children = slices.Clone(q.Select), slices.Clone(q.Children)
	if len(q.Children) > 0 && q.Operator != "UNION_BY_NAME" {
		q.Children[0] = headed(q.Children[0], declared, keys)
	}
	for i, item := range q.Select {
		name := columnName(item)
		word := strings.ToLower(name)
		hides := keys[word] && (declared[word] || item.Has(func(e *syntax.Expr) bool { return bareWord(e) == word }))
		if item.Alias == "" && !hides && !item.Has(isStar) {
			q.Select[i] = item.As(name)
		}
	}
	return &q
}

func keyWord(key *syntax.Expr) string {
	if key.Type == "COLLATE" {
		return bareWord(key.Child)
	}
	return bareWord(key)
}

// columnName is the name that Postgres gives to a column without an alias, or "" if DuckDB gives the same.
func columnName(e *syntax.Expr) string {
	if e.Class == syntax.ColumnRef && sessionWords[bareWord(e)] == "" {
		return ""
	}
	return cmp.Or(ownName(e), "?column?")
}

func ownName(e *syntax.Expr) string {
	switch {
	case e.Alias != "":
		return e.Alias
	case e.Class == syntax.ColumnRef:
		return e.Names[len(e.Names)-1]
	case e.Class == syntax.Cast:
		return cmp.Or(ownName(e.Child), strings.ToLower(e.CastType.TypeName))
	case e.Class == syntax.Case && e.Offset() < 0 && e.Else.Name == "array_agg": // the parser's work
		return "array"
	case e.Class == syntax.Case:
		return "case"
	case e.Type == "OPERATOR_COALESCE":
		return "coalesce"
	case e.Type == "ARRAY_EXTRACT":
		return ownName(e.Children[0])
	case e.Type == "STRUCT_EXTRACT":
		field, _ := e.Children[1].Quoted()
		return field
	case e.SubqueryType == "EXISTS":
		return "exists"
	case e.SubqueryType == "SCALAR" && len(e.Subquery.Query.Select) > 0:
		return ownName(e.Subquery.Query.Select[0])
	case e.IsOperator:
		return ""
	default:
		return strings.TrimSuffix(e.FunctionName(), "_star")
	}
}
