package query

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/syntax"
)

// DuckDB infers a parameter's type from a comparison or a cast, but not from arithmetic, ANY or an overloaded
// function, and stops at the first that it cannot infer. So queries are rewritten as probes that it can answer.

// mostProbed bounds the parameters that get probes of their own.
const mostProbed = 32

// guesses are tried in order, where a parameter is given to an overloaded function.
var guesses = []string{"VARCHAR", "DOUBLE", "BIGINT", "INTEGER", "TIMESTAMPTZ", "INTERVAL"}

// Infer fills in the types that are "" of the parameters of some queries, which may be nil. What nothing decides is text.
func (r *Reading) Infer(ctx context.Context, queries []*syntax.Query, types []string) error {
	for _, q := range queries {
		if q == nil || !slices.Contains(types, "") {
			continue
		}
		if _, err := r.Plan("", q); err != nil {
			return err
		}
		open := openParameters(q, types)
		r.probe(ctx, q, types, open)
		open = openParameters(q, types)
		for _, n := range open[:min(len(open), mostProbed)] {
			if r.probe(ctx, q, types, []int{n}); types[n-1] == "" {
				types[n-1] = r.guess(ctx, q, types, n)
			}
		}
	}
	for i := range types {
		types[i] = cmp.Or(types[i], "VARCHAR")
	}
	return ctx.Err()
}

// openParameters lists those of a query that have no type, once it has typed those of AT clauses, which DuckDB never sees.
func openParameters(q *syntax.Query, types []string) (open []int) {
	isOpen := func(e *syntax.Expr) bool { n := e.ParamNumber(); return n >= 1 && n <= len(types) && types[n-1] == "" }
	syntax.Visit(q, func(e *syntax.Expr) {
		if isOpen(e) {
			open = append(open, e.ParamNumber())
		}
	}, func(t *syntax.Table) {
		if t.At != nil && isOpen(t.At.Expr) {
			if types[t.At.Expr.ParamNumber()-1] = "BIGINT"; strings.EqualFold(t.At.Unit, "TIMESTAMP") {
				types[t.At.Expr.ParamNumber()-1] = "TIMESTAMPTZ"
			}
		}
	})
	slices.Sort(open)
	return slices.Compact(open)
}

// probe asks for the types of some parameters. One that fails says nothing; the query itself will say what is wrong.
func (r *Reading) probe(ctx context.Context, q *syntax.Query, types []string, asked []int) {
	// A question is one parameter of the probe, whose type says what that of a parameter of the query is.
	type question struct {
		about  int
		answer func(found string) string
	}
	var questions []question
	isAsked := func(e *syntax.Expr) bool { _, found := slices.BinarySearch(asked, e.ParamNumber()); return found }
	ask := func(e *syntax.Expr, answer func(string) string) *syntax.Expr {
		questions = append(questions, question{e.ParamNumber(), answer})
		return &syntax.Expr{Class: syntax.Parameter, Param: strconv.Itoa(len(questions))}
	}
	m := &syntax.Mapper{}
	rewrite := func(e *syntax.Expr) *syntax.Expr {
		if item, list := membership(e); list != nil && isAsked(list) {
			return syntax.Infix(m.Expr(item), "=", ask(list, func(found string) string { return found + "[]" }))
		}
		for i := 0; e.IsOperator && len(e.Args) == 2 && slices.Contains(arithmetic, e.Name) && i < 2; i++ {
			if isAsked(e.Args[i].Expr) {
				operand := ask(e.Args[i].Expr, func(other string) string { return operandType(other, e.Name, i == 0) })
				return &syntax.Expr{Class: syntax.Operator, Type: "OPERATOR_COALESCE", Children: []*syntax.Expr{m.Expr(e.Args[1-i].Expr), operand}}
			}
		}
		switch {
		case strings.HasSuffix(e.Type, "_NULL") && len(e.Children) == 1 && isAsked(e.Children[0]):
			return syntax.CastTo(syntax.Null(), "BOOLEAN")
		case isAsked(e):
			return ask(e, func(found string) string { return found })
		case e.Class == syntax.Parameter:
			return standIn(e, types)
		default:
			return m.InExpr(e)
		}
	}
	m.Expr = func(e *syntax.Expr) *syntax.Expr { return rewrite(e).As(e.Alias) }
	template, err := r.Plan("", syntax.Deep(m).Query(q))
	if err != nil || len(questions) == 0 {
		return
	}
	found, _ := r.log.DB.ParamTypes(ctx, template.SQL(template.EmptyInputs()), len(questions))
	for i, question := range questions {
		if found[i] != "" && types[question.about-1] == "" {
			types[question.about-1] = question.answer(found[i])
		}
	}
}

// membership takes apart "item = ANY(list)" and "item IN list".
func membership(e *syntax.Expr) (item, list *syntax.Expr) {
	if e.FunctionName() == "contains" && len(e.Args) == 2 && e.Offset() == e.Args[0].Expr.Offset() {
		return e.Args[1].Expr, e.Args[0].Expr
	}
	if e.SubqueryType == "ANY" {
		if selected := e.Subquery.Query.Select; len(selected) == 1 && selected[0].FunctionName() == "unnest" && len(selected[0].Args) == 1 {
			return e.Child, selected[0].Args[0].Expr
		}
	}
	return nil, nil
}

var arithmetic = []string{"+", "-", "*", "/", "//", "%"}

// operandType is what most likely goes with another operand.
func operandType(other, operator string, first bool) string {
	isTime, adds := strings.HasPrefix(other, "TIME"), operator == "+" || operator == "-"
	switch {
	case other == "INTERVAL" && !adds:
		return "DOUBLE"
	case other == "INTERVAL" && first:
		return "TIMESTAMPTZ"
	case first && operator == "-":
		return other
	case isTime:
		return "INTERVAL"
	case other == "DATE":
		return "INTEGER"
	default:
		return other
	}
}

// standIn is a constant for a parameter that is not being asked about. Text, like a literal, fits anywhere.
func standIn(e *syntax.Expr, types []string) *syntax.Expr {
	if n := e.ParamNumber(); n >= 1 && n <= len(types) && types[n-1] != "" && types[n-1] != "VARCHAR" {
		return typedSample(types[n-1])
	}
	return syntax.Null()
}

func typedSample(typeName string) *syntax.Expr {
	if text, known := sampleOf(typeName); known {
		return &syntax.Expr{Class: syntax.Verbatim, Text: "('" + text + "'::" + typeName + ")"}
	}
	return &syntax.Expr{Class: syntax.Verbatim, Text: "(NULL::" + typeName + ")"}
}

// guess returns the first type with which a query binds, or "".
func (r *Reading) guess(ctx context.Context, q *syntax.Query, types []string, n int) string {
	for _, guess := range guesses {
		m := &syntax.Mapper{}
		m.Expr = func(e *syntax.Expr) *syntax.Expr {
			switch {
			case e.ParamNumber() == n:
				return typedSample(guess).As(e.Alias)
			case e.Class == syntax.Parameter:
				return standIn(e, types).As(e.Alias)
			default:
				return m.InExpr(e)
			}
		}
		if template, err := r.Plan("", syntax.Deep(m).Query(q)); err == nil {
			if _, err := r.Describe(ctx, template); err == nil {
				return guess
			}
		}
	}
	return ""
}

// sampleOf spells a value of a type. A NULL would do, but that it hides the types of some functions' results.
func sampleOf(typeName string) (text string, known bool) {
	switch {
	case strings.ContainsAny(typeName, `['"`) || strings.HasPrefix(typeName, "MAP"):
		return "", false
	case typeName == "DATE" || strings.HasPrefix(typeName, "TIMESTAMP"):
		return "2000-01-01", true
	case typeName == "INTERVAL":
		return "1 day", true
	case strings.HasPrefix(typeName, "DECIMAL"):
		return "0", true
	default:
		return "1", strings.Contains(typeName, "INT") || slices.Contains([]string{"VARCHAR", "DOUBLE", "FLOAT"}, typeName)
	}
}

// DescribeWith returns the columns that a template gives for parameters of some types.
func (r *Reading) DescribeWith(ctx context.Context, template *plan.Template, types []string) ([]duck.Column, error) {
	if len(types) == 0 {
		return r.Describe(ctx, template)
	}
	inputs, samples := template.EmptyInputs(), make([]duck.Param, len(types))
	for i, typeName := range types {
		samples[i] = duck.NullOf(typeName)
		if text, known := sampleOf(typeName); known {
			samples[i] = duck.Typed(typeName, text)
		}
	}
	template.Mention(samples, inputs)
	columns, err := r.log.DB.DescribeWith(ctx, template.SQL(inputs), samples)
	if err != nil && slices.Contains(types, "VARCHAR") { // some functions take only certain words
		for i, typeName := range types {
			if typeName == "VARCHAR" {
				samples[i] = duck.NullOf(typeName)
			}
		}
		columns, err = r.log.DB.DescribeWith(ctx, template.SQL(inputs), samples)
	}
	if err != nil {
		return nil, template.Placed(inputs, err)
	}
	return columns, nil
}
