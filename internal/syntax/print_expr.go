package syntax

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/schema"
)

var (
	// Comparisons spells the types of a Comparison.
	Comparisons = map[string]string{
		"COMPARE_EQUAL": "=", "COMPARE_NOTEQUAL": "<>", "COMPARE_LESSTHAN": "<", "COMPARE_GREATERTHAN": ">",
		"COMPARE_LESSTHANOREQUALTO": "<=", "COMPARE_GREATERTHANOREQUALTO": ">=",
		"COMPARE_DISTINCT_FROM": "IS DISTINCT FROM", "COMPARE_NOT_DISTINCT_FROM": "IS NOT DISTINCT FROM",
	}
	conjunctions = map[string]string{"CONJUNCTION_AND": " AND ", "CONJUNCTION_OR": " OR "}
	// enclosing has what goes before and after the children of an Operator that needs nothing else.
	enclosing = map[string][2]string{
		"OPERATOR_NOT": {"(NOT ", ")"}, "OPERATOR_IS_NULL": {"(", " IS NULL)"}, "OPERATOR_IS_NOT_NULL": {"(", " IS NOT NULL)"},
		"OPERATOR_COALESCE": {"coalesce(", ")"}, "OPERATOR_TRY": {"try(", ")"}, "GROUPING_FUNCTION": {"grouping(", ")"},
		"ARRAY_CONSTRUCTOR": {"(ARRAY[", "])"}, "OPERATOR_UNPACK": {"unpack(", ")"},
	}
	frameEnds = map[string]string{
		"UNBOUNDED_PRECEDING": "UNBOUNDED PRECEDING", "UNBOUNDED_FOLLOWING": "UNBOUNDED FOLLOWING",
		"CURRENT_ROW": "CURRENT ROW", "EXPR_PRECEDING": " PRECEDING", "EXPR_FOLLOWING": " FOLLOWING",
	}
	exclusions = map[string]string{"": "", "NO_OTHER": "", "CURRENT_ROW": " EXCLUDE CURRENT ROW", "GROUP": " EXCLUDE GROUP", "TIES": " EXCLUDE TIES"}

	numberText   = regexp.MustCompile(`^-?[0-9.][0-9_.]*([eE][-+]?[0-9_]+)?$`)
	operatorText = regexp.MustCompile(`^[-+*/%^&|~!<>=@]{1,4}$`)
	builtinType  = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_]*|TIME(STAMP)? WITH TIME ZONE)$`)
)

func (p *printer) expr(e *Expr) {
	p.mark(e.Place)
	switch e.Class {
	case ColumnRef:
		p.path(e.Names...)
	case Constant:
		p.literal(e.Literal)
	case Parameter:
		p.write("$", formatParam(e.Param))
	case Positional:
		p.write("#", strconv.Itoa(e.Index))
	case Function:
		p.function(e)
	case Window:
		p.window(e)
	case Operator:
		p.operator(e)
	case Comparison:
		p.infix(e, e.Left, Comparisons[e.Type], e.Right)
	case Conjunction:
		for i, child := range e.Children {
			p.when(i == 0, "(")
			if i > 0 {
				p.word(conjunctions, e.Type)
			}
			p.expr(child)
		}
		p.write(")")
	case Between:
		p.clause("(", e.Input)
		p.clause(" BETWEEN ", e.Lower)
		p.clause(" AND ", e.Upper)
		p.write(")")
	case Case:
		p.write("CASE")
		for _, branch := range e.Whens {
			p.clause(" WHEN ", branch.When)
			p.clause(" THEN ", branch.Then)
		}
		p.clause(" ELSE ", e.Else)
		p.write(" END")
	case Cast:
		p.when(e.TryCast, "TRY_")
		p.clause("CAST(", e.Child)
		p.write(" AS ")
		p.typeName(e.CastType)
		p.write(")")
	case Collate:
		p.clause("(", e.Child)
		p.write(" COLLATE ")
		p.path(strings.Split(e.Collation, ".")...)
		p.write(")")
	case Lambda:
		p.lambda(e)
	case Star:
		p.star(e)
	case SubqueryExpr:
		p.subquery(e)
	case Slot:
		p.holes = append(p.holes, mark{p.out.Len(), e.Index})
	case Verbatim:
		p.write(e.Text)
	case Default:
		p.write("DEFAULT")
	default:
		p.refuse(e.Class)
	}
}

// formatParam spells what follows a parameter's dollar sign.
func formatParam(name string) string {
	if _, err := strconv.ParseUint(name, 10, 32); err == nil {
		return name
	}
	return FormatName(name)
}

func (p *printer) literal(l *Literal) {
	switch {
	case strings.Contains(l.Text, "\x00"):
		p.refuse("a NUL character in a string")
	case l.Kind == "STRING":
		p.write(schema.QuoteText(l.Text))
	case l.Kind == "NULL_LITERAL":
		p.write("NULL")
	case l.Kind == "BOOLEAN":
		p.write(strconv.FormatBool(strings.EqualFold(l.Text, "true")))
	case l.Kind == "BIT":
		p.write("B", schema.QuoteText(l.Text))
	case l.Kind == "HEX" || l.Kind == "BLOB":
		p.write("X", schema.QuoteText(l.Text))
	case !numberText.MatchString(l.Text):
		p.refuse("the constant " + l.Text)
	case l.Text[0] == '-':
		p.write("(", l.Text, ")")
	default:
		p.write(l.Text)
	}
}

func (p *printer) infix(e, left *Expr, operator string, right *Expr) {
	if operator == "" {
		p.refuse(e.Type)
	}
	p.clause("(", left)
	p.write(" ")
	p.mark(e.Place)
	p.clause(operator+" ", right)
	p.write(")")
}

func (p *printer) function(e *Expr) {
	isSymbol := e.IsOperator && operatorText.MatchString(e.Name) && !strings.Contains(e.Name, "--") && !strings.Contains(e.Name, "/*")
	switch {
	case isSymbol && len(e.Args) == 2:
		p.infix(e, e.Args[0].Expr, e.Name, e.Args[1].Expr)
	case isSymbol && len(e.Args) == 1:
		p.clause("("+e.Name+" ", e.Args[0].Expr)
		p.write(")")
	default:
		p.call(e, e.Sorting(), e.Filter)
	}
}

func (p *printer) call(e *Expr, orders []*Order, filter *Expr) {
	p.path(e.Catalog, e.Schema, e.Name)
	p.write("(")
	p.when(e.Distinct, "DISTINCT ")
	list(p, "", e.Args, func(arg *Argument) {
		p.when(arg.Name != "", FormatName(arg.Name), " := ")
		p.expr(arg.Expr)
	}, "")
	p.orders(" ORDER BY ", orders)
	p.when(e.IgnoreNulls, " IGNORE NULLS")
	p.when(e.SaysNulls && !e.IgnoreNulls, " RESPECT NULLS")
	p.write(")")
	p.clause(" FILTER (WHERE ", filter)
	p.when(filter != nil, ")")
}

func (p *printer) window(e *Expr) {
	p.call(e, e.ArgOrders, e.WindowFilter)
	p.write(" OVER (")
	list(p, "PARTITION BY ", e.Partitions, p.expr, " ")
	p.orders("ORDER BY ", e.Orders)
	if e.Start != "UNBOUNDED_PRECEDING" || e.End != "CURRENT_ROW_RANGE" || exclusions[e.Exclusion] != "" {
		unit, start, end := "ROWS", e.Start, e.End
		for _, each := range []string{"ROWS", "RANGE", "GROUPS"} {
			if strings.HasSuffix(start, each) || strings.HasSuffix(end, each) {
				unit, start, end = each, strings.TrimSuffix(start, "_"+each), strings.TrimSuffix(end, "_"+each)
			}
		}
		p.write(" ", unit, " BETWEEN ")
		p.clause("", e.StartExpr)
		p.word(frameEnds, start)
		p.write(" AND ")
		p.clause("", e.EndExpr)
		p.word(frameEnds, end)
		p.word(exclusions, e.Exclusion)
	}
	p.write(")")
}

func (p *printer) operator(e *Expr) {
	switch around, simple := enclosing[e.Type]; {
	case simple:
		p.write(around[0])
		list(p, "", e.Children, p.expr, "")
		p.write(around[1])
	case e.Type == "COMPARE_IN" || e.Type == "COMPARE_NOT_IN":
		p.clause("(", e.Children[0])
		p.when(e.Type == "COMPARE_NOT_IN", " NOT")
		list(p, " IN (", e.Children[1:], p.expr, "))")
	case e.Type == "ARRAY_EXTRACT" || e.Type == "ARRAY_SLICE":
		p.clause("(", e.Children[0])
		for i, index := range e.Children[1:] {
			p.when(i == 0, ")[")
			p.when(i > 0, ":")
			// The parser writes an omitted end as an empty list.
			if omitted := e.Type == "ARRAY_SLICE" && index.Name == "list_value" && len(index.Args) == 0; !omitted {
				p.expr(index)
			} else {
				p.when(i == 1 && len(e.Children) == 4, "-")
			}
		}
		p.write("]")
	case e.Type == "STRUCT_EXTRACT" && e.Children[1].Literal != nil:
		p.clause("(", e.Children[0])
		p.write(").", FormatName(e.Children[1].Literal.Text))
	default:
		p.refuse(e.Type)
	}
}

func (p *printer) typeName(t *Expr) {
	if t.Class == Constant {
		p.literal(t.Literal)
		return
	}
	switch name := strings.ToLower(t.TypeName); {
	case t.Class != TypeName:
		p.refuse("an expression in a type")
	case (name == "list" || name == "array") && len(t.Children) > 0 && t.Children[0].Class == TypeName:
		p.typeName(t.Children[0])
		p.write("[")
		list(p, "", t.Children[1:], p.typeName, "")
		p.write("]")
	default:
		p.when(t.Schema != "", FormatName(t.Schema), ".")
		if builtinType.MatchString(t.TypeName) {
			p.write(t.TypeName)
		} else {
			p.name(t.TypeName)
		}
		list(p, "(", t.Children, func(child *Expr) {
			p.when(child.Alias != "", FormatName(child.Alias), " ")
			p.typeName(child)
		}, ")")
	}
}

// IsLambda tells a lambda from the JSON operator ->, which the parser also takes for one.
func (e *Expr) IsLambda() bool { return e.Class == Lambda && e.Arrow == "LAMBDA_KEYWORD" }

// LambdaParams returns a lambda's parameters.
func (e *Expr) LambdaParams() []*Expr {
	if e.Params.Class == ColumnRef {
		return []*Expr{e.Params}
	}
	var params []*Expr
	for _, arg := range e.Params.Args {
		params = append(params, arg.Expr)
	}
	return params
}

func (p *printer) lambda(e *Expr) {
	if !e.IsLambda() {
		p.infix(e, e.Params, "->", e.Body)
		return
	}
	list(p, "lambda ", e.LambdaParams(), p.expr, "")
	p.clause(": ", e.Body)
}

func (p *printer) star(e *Expr) {
	p.when(e.IsColumns, "COLUMNS(")
	if e.Body != nil {
		p.expr(e.Body)
	} else {
		p.when(e.Relation != "", FormatName(e.Relation), ".")
		p.write("*")
	}
	excluded := slices.Clone(e.QualifiedExclude)
	for _, column := range e.Exclude {
		excluded = append(excluded, QualifiedName{Column: column})
	}
	list(p, " EXCLUDE (", excluded, func(n QualifiedName) { p.path(n.Table, n.Column) }, ")")
	list(p, " REPLACE (", e.Replace, func(r *Replacement) { p.aliased(r.Expr.As(r.Column)) }, ")")
	for i, rename := range e.Rename {
		p.when(i == 0, " RENAME (")
		p.when(i > 0, ", ")
		p.path(rename.From.Table, rename.From.Column)
		p.alias(rename.To)
	}
	p.when(len(e.Rename) > 0, ")")
	p.when(e.IsColumns, ")")
}

func (p *printer) subquery(e *Expr) {
	switch e.SubqueryType {
	case "SCALAR":
		p.parenthesized(e.Subquery.Query)
		return
	case "EXISTS":
		p.write("(EXISTS ")
	case "ANY":
		p.clause("(", e.Child)
		p.write(" ")
		p.word(Comparisons, e.Comparison)
		p.write(" ANY ")
	default:
		p.refuse(e.SubqueryType)
	}
	p.parenthesized(e.Subquery.Query)
	p.write(")")
}
