package syntax

import "strconv"

// Ref makes a reference to a column.
func Ref(names ...string) *Expr { return &Expr{Class: ColumnRef, Names: names} }

// Null makes the constant NULL.
func Null() *Expr { return &Expr{Class: Constant, Literal: &Literal{Kind: "NULL_LITERAL"}} }

// Text makes a string constant.
func Text(text string) *Expr {
	return &Expr{Class: Constant, Literal: &Literal{Kind: "STRING", Text: text}}
}

// Integer makes an integer constant.
func Integer(n int64) *Expr {
	return &Expr{Class: Constant, Literal: &Literal{Kind: "INTEGER", Text: strconv.FormatInt(n, 10)}}
}

// Int returns the value of an integer constant. e may be nil.
func (e *Expr) Int() (n int64, ok bool) {
	if e == nil || e.Literal == nil || e.Literal.Kind != "INTEGER" {
		return 0, false
	}
	n, err := strconv.ParseInt(e.Literal.Text, 10, 64)
	return n, err == nil
}

// Quoted returns the value of a string constant.
func (e *Expr) Quoted() (text string, ok bool) {
	if e.Literal == nil || e.Literal.Kind != "STRING" {
		return "", false
	}
	return e.Literal.Text, true
}

// Call makes a function call.
func Call(name string, args ...*Expr) *Expr {
	call := &Expr{Class: Function, Name: name}
	for _, arg := range args {
		call.Args = append(call.Args, &Argument{Expr: arg})
	}
	return call
}

// Infix makes arithmetic or a comparison.
func Infix(left *Expr, operator string, right *Expr) *Expr {
	for kind, spelled := range Comparisons {
		if spelled == operator {
			return &Expr{Class: Comparison, Type: kind, Left: left, Right: right}
		}
	}
	e := Call(operator, left, right)
	e.IsOperator = true
	return e
}

// And joins conditions. It is nil for none.
func And(conditions ...*Expr) *Expr {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	default:
		return &Expr{Class: Conjunction, Type: "CONJUNCTION_AND", Children: conditions}
	}
}

// CastTo makes a cast to a type without parameters.
func CastTo(e *Expr, typeName string) *Expr {
	return &Expr{Class: Cast, Child: e, CastType: &Expr{Class: TypeName, TypeName: typeName}}
}

// SelectAll makes SELECT * FROM a table.
func SelectAll(from *Table) *Query {
	return &Query{Type: SelectNode, Select: []*Expr{{Class: Star}}, From: from}
}

// As makes a table of a query.
func (q *Query) As(alias string, columns ...string) *Table {
	return &Table{Type: Subquery, Subquery: &Nested{Query: q}, Alias: alias, Columns: columns}
}

// JoinOn makes a join of some type. Without a condition, every pair of rows meets.
func JoinOn(left *Table, joinType string, right *Table, condition *Expr) *Table {
	if condition == nil {
		condition = &Expr{Class: Constant, Literal: &Literal{Kind: "BOOLEAN", Text: "true"}}
	}
	return &Table{Type: Join, JoinKind: "REGULAR", JoinType: joinType, Left: left, Right: right, Condition: condition}
}
