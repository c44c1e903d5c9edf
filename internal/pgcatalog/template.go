package pgcatalog

import (
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

// listTable is the type of the tables in a template, which are lists of facts. No user's query can hold one.
const listTable = "list of facts"

// templateOf returns the SQL that stands for a call, or "".
func templateOf(call *syntax.Expr) string {
	if call.Class != syntax.Function || call.Schema != "" && !isCatalogSchema(call.Schema) {
		return ""
	}
	name := call.FunctionName()
	if sql, found := functions[name+"/"+strconv.Itoa(len(call.Args))]; found {
		return sql
	}
	return functions[name]
}

func (t *translation) call(e *syntax.Expr) *syntax.Expr {
	args := make([]*syntax.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.Expr
	}
	if e.FunctionName() == "current_setting" && len(args) == 1 {
		if name, isConstant := args[0].Quoted(); isConstant && !t.hasSetting(name) {
			t.fail(fault.New(fault.NotFound, "there is no setting %q", name).WithHint("pg_settings lists them").At(args[0].Offset()))
		}
	}
	return t.expand(templateOf(e), e, args...)
}

// expand translates a template in the place of an expression. In it, $1 and so on are the arguments, or NULL if those
// are left out, and $user and the like are constants of the session.
func (t *translation) expand(sql string, place *syntax.Expr, args ...*syntax.Expr) *syntax.Expr {
	template, err := t.parsed(sql)
	if err != nil {
		t.fail(err)
		return place
	}
	m := &syntax.Mapper{}
	m.Expr = func(e *syntax.Expr) *syntax.Expr {
		switch n, err := strconv.Atoi(e.Param); {
		case len(e.Names) == 2 && e.Names[0] == "session":
			return t.constant(e.Names[1])
		case err != nil:
			e = m.InExpr(e)
			e.Place = place.Place
			return e
		case n <= len(args):
			return args[n-1]
		default:
			return syntax.Null()
		}
	}
	m.Table = func(table *syntax.Table) *syntax.Table {
		if table = m.InTable(table); table.Type == syntax.BaseTable {
			table.Type = listTable
		}
		table.Place = place.Place
		return table
	}
	return t.expr(syntax.Deep(m).Expr(template)).As(place.Alias)
}

func (t *translation) parsed(sql string) (*syntax.Expr, error) {
	if template, found := t.templates.Load(sql); found {
		return template.(*syntax.Expr), nil
	}
	// DuckDB does not parse named parameters beside numbered ones.
	q, err := t.parser.ParseQuery(t.ctx, "SELECT "+placeholder.ReplaceAllString(sql, `session."$1"`))
	if err != nil {
		return nil, err
	}
	t.templates.Store(sql, q.Select[0])
	return q.Select[0], nil
}

// lookup spells the value that a list has for a key. The key stays outside the subquery, whose columns could capture its names.
func lookup(list, keyColumn, value, key string) string {
	return "(SELECT map_from_entries(list(DISTINCT (" + keyColumn + ", " + value + "))) FROM " + list + ")[" + key + "]"
}

// byOID spells the value that a list has for the OID $1.
func byOID(list, value string) string { return lookup(list, "oid", value, "$1::BIGINT") }

func isCatalogSchema(name string) bool {
	return strings.EqualFold(name, catalogSchema) || strings.EqualFold(name, standardSchema)
}
