package server_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/syntax"
)

func TestEveryKindOfStatementHasARule(t *testing.T) {
	db, err := duck.Open(duck.Config{})
	must(t, err)
	defer db.Close()
	var statements, commands []string
	for _, rule := range statementRules {
		for _, sql := range statementsOf(strings.ReplaceAll(rule.text, "@", "1")) {
			parsed, err := syntax.NewParser(db).Parse(t.Context(), sql)
			must(t, err)
			statements = append(statements, reflect.TypeOf(parsed).Elem().Name())
		}
	}
	for _, rule := range commandRules {
		for _, sql := range statementsOf(rule.text) {
			parsed, err := syntax.ParseCommand(sql)
			if must(t, err); parsed != nil {
				commands = append(commands, reflect.TypeOf(parsed).Elem().Name())
			}
		}
	}
	wantCovered(t, "statementRules", typesEmbedding(t, "statement"), statements)
	wantCovered(t, "commandRules", typesEmbedding(t, "command"), commands)
}

// typesEmbedding reads the source of the package syntax, since a program cannot list an interface's types.
func typesEmbedding(t *testing.T, marker string) (names []string) {
	paths, err := filepath.Glob("../syntax/*.go")
	must(t, err)
	isMarker := func(field *ast.Field) bool {
		name, ok := field.Type.(*ast.Ident)
		return ok && field.Names == nil && name.Name == marker
	}
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		must(t, err)
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok {
				if fields, ok := spec.Type.(*ast.StructType); ok && slices.ContainsFunc(fields.Fields.List, isMarker) {
					names = append(names, spec.Name.Name)
				}
			}
		}
	}
	return names
}

// The routes come from the OpenAPI document, which a test of httpapi holds equal to those that are served.
func TestEveryRouteHasARule(t *testing.T) {
	r := reopen(t, onLoopback(t, ""))
	answer, err := r.open(caller{}, "GET /openapi.json", "")
	must(t, err)
	defer answer.Close()
	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	must(t, json.NewDecoder(answer).Decode(&document))
	mux := http.NewServeMux()
	var routes, tried []string
	for path, operations := range document.Paths {
		if path == "/" {
			path += "{$}"
		}
		delete(operations, "parameters")
		for method := range operations {
			route := strings.ToUpper(method) + " " + path
			mux.Handle(route, http.NotFoundHandler())
			routes = append(routes, route)
		}
	}
	for _, rule := range routeRules {
		words := strings.Fields(rule.text)
		_, route := mux.Handler(httptest.NewRequestWithContext(t.Context(), words[0], words[1], nil))
		tried = append(tried, route)
	}
	wantCovered(t, "routeRules", routes, tried)
}

func wantCovered(t *testing.T, table string, all, tried []string) {
	t.Helper()
	if len(all) == 0 {
		t.Errorf("found nothing for %s to cover", table)
	}
	for _, one := range all {
		if !slices.Contains(tried, one) {
			t.Errorf("%s does not say who may use %s", table, one)
		}
	}
}
