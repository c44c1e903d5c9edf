package pgcatalog

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/syntax"
)

// usage is what a query names. Freshet's objects and the query's own names hide those of the catalog.
type usage struct {
	objects plan.Catalog
	// ctes and declared, which has columns and aliases, are in lower case.
	ctes, declared map[string]bool
	words          []string
	// readsObjects is set if the query reads a stream, a view or a table of sys.
	readsObjects, namesCatalog, readsAttributes bool
}

func survey(q *syntax.Query, objects plan.Catalog) *usage {
	u := &usage{objects: objects, ctes: map[string]bool{}, declared: map[string]bool{}}
	m := &syntax.Mapper{}
	m.Query = func(q *syntax.Query) *syntax.Query {
		for _, cte := range q.With.Entries {
			u.ctes[strings.ToLower(cte.Name)] = true
			u.declare(cte.Body.Columns...)
		}
		return m.InQuery(q)
	}
	m.Expr = func(e *syntax.Expr) *syntax.Expr {
		u.noteExpr(e)
		return m.InExpr(e)
	}
	m.Table = func(t *syntax.Table) *syntax.Table {
		u.noteTable(t)
		return m.InTable(t)
	}
	m.Query(q)
	return u
}

func (u *usage) declare(names ...string) {
	for _, name := range names {
		u.declared[strings.ToLower(name)] = true
	}
}

func (u *usage) noteExpr(e *syntax.Expr) {
	word := bareWord(e)
	if sessionWords[word] != "" {
		u.words = append(u.words, word)
	}
	if !strings.EqualFold(e.Alias, word) {
		u.declare(e.Alias)
	}
	if e.IsLambda() {
		for _, param := range e.LambdaParams() {
			u.declare(param.Names...)
		}
	}
	u.namesCatalog = u.namesCatalog || templateOf(e) != "" || e.Class == syntax.Cast && isCatalogType(e.CastType)
}

func (u *usage) noteTable(t *syntax.Table) {
	u.declare(t.Alias)
	u.declare(t.Columns...)
	if r := u.relationOf(t); r != nil || t.Type == syntax.BaseTable && isCatalogSchema(t.Schema) {
		u.namesCatalog = true
		u.readsAttributes = u.readsAttributes || r != nil && r.name == "pg_attribute"
	} else if t.Type == syntax.BaseTable && (t.Schema != "" || !u.ctes[strings.ToLower(t.Name)]) {
		u.readsObjects = true
		schemaName := ""
		if strings.EqualFold(t.Schema, systemSchema) {
			schemaName = systemSchema
		}
		object, _ := u.objects.Lookup(schemaName, t.Name) // the planner reports a wrong name
		for _, column := range object.Columns {
			u.declare(column.Name)
		}
	}
}

func (u *usage) needsCatalog() bool {
	return u.namesCatalog || slices.ContainsFunc(u.words, u.isSessionWord)
}

// isSessionWord reports whether a word such as current_user is not a column. Rows can bring a "user" that nothing declares.
func (u *usage) isSessionWord(word string) bool {
	return sessionWords[word] != "" && !u.declared[word] && (word != "user" || !u.readsObjects)
}

// relationOf returns the catalog's relation that a table or table function means, or nil.
func (u *usage) relationOf(t *syntax.Table) *relation {
	switch name := strings.ToLower(t.Name); {
	case t.Type == syntax.TableFunction:
		return relationNamed(catalogSchema, t.Function.FunctionName()+"()")
	case t.Type != syntax.BaseTable:
		return nil
	case t.Schema != "":
		return relationNamed(strings.ToLower(t.Schema), name)
	case u.ctes[name] || !strings.HasPrefix(name, "pg_"):
		return nil
	default:
		if _, err := u.objects.Lookup("", name); err == nil {
			return nil
		}
		return relationNamed(catalogSchema, name)
	}
}

func bareWord(e *syntax.Expr) string {
	if len(e.Names) != 1 {
		return ""
	}
	return strings.ToLower(e.Names[0])
}
