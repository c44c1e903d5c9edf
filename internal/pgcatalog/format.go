package pgcatalog

import (
	"regexp"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

var (
	formatPart  = regexp.MustCompile(`(?s)%.?|[^%]+`)
	conversions = map[string]string{"%s": "concat", "%I": "quote_ident", "%L": "quote_nullable"}
)

// format makes a concatenation of Postgres's format('%I.%I', a, b).
func (t *translation) format(call *syntax.Expr) *syntax.Expr {
	pattern, isConstant := call.Args[0].Expr.Quoted()
	if !isConstant {
		t.fail(fault.New(fault.Unsupported, "format needs a constant pattern here").At(call.Offset()))
	}
	parts, args := []*syntax.Expr{syntax.Text("")}, call.Args[1:]
	for _, part := range formatPart.FindAllString(pattern, -1) {
		switch {
		case part == "%%":
			parts = append(parts, syntax.Text("%"))
		case part[0] != '%':
			parts = append(parts, syntax.Text(part))
		case conversions[part] == "" || len(args) == 0:
			t.fail(fault.New(fault.Invalid, "format takes %%s, %%I and %%L, and an argument for each").At(call.Offset()))
		default:
			parts, args = append(parts, t.expr(syntax.Call(conversions[part], shown(args[0].Expr)))), args[1:]
		}
	}
	return syntax.Call("concat", parts...).As(call.Alias)
}
