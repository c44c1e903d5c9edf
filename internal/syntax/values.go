package syntax

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// literalRows reads a VALUES list of nothing but plain literals, as a bulk INSERT has, many times faster
// than DuckDB's parser and its JSON would. For anything else it returns nil.
func literalRows(text string, shift int) *Query {
	c := cursor{lexer: lexer{source: text}}
	if c.advance(); !c.accept("VALUES") {
		return nil
	}
	var rows [][]*Expr
	for more := true; more; more = c.accept(",") {
		if !c.accept("(") {
			return nil
		}
		var row []*Expr
		for more := true; more; more = c.accept(",") {
			place, literal := Place{Location: new(c.token.start + shift)}, c.literal()
			if literal == nil {
				return nil
			}
			row = append(row, &Expr{Place: place, Class: Constant, Literal: literal})
		}
		if rows = append(rows, row); !c.accept(")") || len(row) != len(rows[0]) {
			return nil
		}
	}
	if c.token.kind != endToken || c.lexer.err != nil {
		return nil
	}
	return &Query{Type: SelectNode, Select: []*Expr{{Class: Star}}, From: &Table{Type: Values, Alias: "valueslist", Values: rows}}
}

var plainNumber = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?`)

func (c *cursor) literal() *Literal {
	rest := c.lexer.source[c.token.start:]
	if number := plainNumber.FindString(rest); number != "" {
		c.lexer.at = c.token.start + len(number)
		if c.advance(); strings.Contains(number, ".") {
			return &Literal{Kind: "NUMERIC", Text: number}
		}
		return &Literal{Kind: "INTEGER", Text: number}
	}
	switch t := c.advance(); {
	case t.kind == textToken && rest[0] == '\'':
		return &Literal{Kind: "STRING", Text: t.text}
	case t.is("NULL"):
		return &Literal{Kind: "NULL_LITERAL"}
	case t.is("TRUE"), t.is("FALSE"):
		return &Literal{Kind: "BOOLEAN", Text: strings.ToLower(t.text)}
	default:
		return nil
	}
}

// InParts cuts a bare VALUES list into queries of about so many values, which give its rows in order. Any other query is one part,
// and so is a list with more than constants: its parts would read the clock or the data at different moments, and lack some parameters.
func (q *Query) InParts(values int) iter.Seq[*Query] {
	return func(yield func(*Query) bool) {
		if !q.isConstantRows() {
			yield(q)
			return
		}
		for rows := range slices.Chunk(q.From.Values, max(values/len(q.From.Values[0]), 1)) {
			part, from := *q, *q.From
			part.From, from.Values = &from, nil
			for _, row := range rows { // so that what the caller makes of the values goes with the part
				from.Values = append(from.Values, slices.Clone(row))
			}
			if !yield(&part) {
				return
			}
		}
	}
}

func (q *Query) isConstantRows() bool {
	bare := q.From != nil && q.From.Type == Values && q.From.Sample == nil && len(q.Select) == 1 && q.Select[0].SQL() == "*" &&
		len(q.Modifiers)+len(q.GroupSets) == 0 && !q.GroupsByAll() && q.Where == nil && q.Having == nil && q.Qualify == nil && q.Sample == nil
	return bare && !slices.ContainsFunc(q.From.Values, func(row []*Expr) bool {
		return slices.ContainsFunc(row, func(e *Expr) bool { return e.Has(mayVary) })
	})
}

func mayVary(e *Expr) bool {
	switch e.Class {
	case Constant, Cast, TypeName:
		return false
	case Function:
		return e.FunctionName() != "-" && e.FunctionName() != "list_value"
	default:
		return true
	}
}
