package pgcatalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

// A regclass and its kind are OIDs that are written and shown as names. Here they are plain numbers, which become
// names where they are used as text or are columns of the result.

// oidTypes says what each such type names. Its list of facts has the same name.
var oidTypes = map[string]string{
	"regclass": "relation", "regtype": "type", "regnamespace": "schema", "regrole": "role", "regproc": "function",
}

// plainTypes are the others that DuckDB lacks.
var plainTypes = map[string]string{
	"name": "VARCHAR", "pg_node_tree": "VARCHAR", "aclitem": "VARCHAR", "xid": "BIGINT",
	"sql_identifier": "VARCHAR", "character_data": "VARCHAR", "yes_or_no": "VARCHAR", "cardinal_number": "INTEGER",
}

func typeName(t *syntax.Expr) string { return strings.ToLower(t.TypeName) }

func isCatalogType(t *syntax.Expr) bool {
	return oidTypes[typeName(t)] != "" || plainTypes[typeName(t)] != "" || slices.ContainsFunc(t.Children, isCatalogType)
}

// oidTypeOf returns the type of an expression that is a regclass or of its kind, or "".
func oidTypeOf(e *syntax.Expr) string {
	switch name := strings.TrimPrefix(e.FunctionName(), "to_"); {
	case e.Class == syntax.Cast && oidTypes[typeName(e.CastType)] != "":
		return typeName(e.CastType)
	case name == "pg_typeof":
		return "regtype"
	case oidTypes[name] != "" && templateOf(e) != "":
		return name
	default:
		return ""
	}
}

// withNamesShown casts the result's columns of such types to text.
func withNamesShown(original *syntax.Query) *syntax.Query {
	q := syntax.Mapper{}.InQuery(original)
	for i, child := range q.Children {
		q.Children[i] = withNamesShown(child)
	}
	for i, item := range q.Select {
		if oidTypeOf(item) != "" {
			q.Select[i] = shown(item).As(ownName(item))
		}
	}
	return q
}

func shown(e *syntax.Expr) *syntax.Expr {
	if oidTypeOf(e) == "" {
		return e
	}
	return syntax.CastTo(e.As(""), "VARCHAR")
}

func (t *translation) cast(e *syntax.Expr) *syntax.Expr {
	to, from := typeName(e.CastType), oidTypeOf(e.Child)
	toText := slices.Contains([]string{"text", "varchar", "name"}, to)
	switch {
	case oidTypes[to] != "":
		return t.castToOID(e, to)
	case toText && from != "":
		return t.expand("coalesce("+byOID(from, "label")+", $1::BIGINT::VARCHAR)", e, e.Child)
	case toText && !t.readsObjects && t.isVector(e.Child):
		return t.expand("array_to_string($1, ' ')", e, e.Child)
	}
	plain := t.mapper().InExpr(e)
	plain.CastType = plainType(e.CastType)
	return plain
}

func (t *translation) castToOID(e *syntax.Expr, to string) *syntax.Expr {
	text, isConstant := e.Child.Quoted()
	if !isConstant {
		failure := fmt.Sprintf("CASE WHEN $1 IS NOT NULL THEN error('there is no %s ' || $1) END", oidTypes[to])
		return t.expand("coalesce(try_cast($1 AS BIGINT), to_"+to+"($1), "+failure+")", e, e.Child)
	}
	oid, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		names := t.names(to)
		if i := slices.IndexFunc(names, func(n name) bool { return n.spelling == spellingOf(text) }); i >= 0 {
			oid = names[i].oid
		} else {
			t.fail(fault.New(fault.NotFound, "there is no %s %q", oidTypes[to], text).At(e.Child.Offset()))
		}
	}
	return syntax.CastTo(syntax.Integer(oid), "BIGINT").As(e.Alias)
}

func plainType(original *syntax.Expr) *syntax.Expr {
	t := syntax.Mapper{Expr: plainType}.InExpr(original)
	if plain := plainTypes[typeName(t)]; plain != "" {
		t.Schema, t.TypeName = "", plain
	} else if oidTypes[typeName(t)] != "" {
		t.TypeName = "BIGINT"
	}
	return t
}
