package syntax

import (
	"encoding/json"
	"strings"
)

// The classes of Expr.
const (
	ColumnRef   = "COLUMN_REF"
	Constant    = "CONSTANT"
	Function    = "FUNCTION"
	Window      = "WINDOW"
	Operator    = "OPERATOR"
	Comparison  = "COMPARISON"
	Conjunction = "CONJUNCTION"
	Between     = "BETWEEN"
	Case        = "CASE"
	Cast        = "CAST"
	Collate     = "COLLATE"
	Lambda      = "LAMBDA"
	Star        = "STAR"
	Parameter   = "PARAMETER"
	Positional  = "POSITIONAL_REFERENCE"
	Default     = "DEFAULT"
	TypeName    = "TYPE"
	// SubqueryExpr is a subquery used as a value, with EXISTS, or with IN or ANY.
	SubqueryExpr = "SUBQUERY"
	// Verbatim is ours: SQL that no user wrote.
	Verbatim = "verbatim"
	// Slot is ours too: it is to a value what a Hole is to a table, and Index is its input's number.
	Slot = "slot"
)

// Expr is any expression. Its class says which fields are set.
type Expr struct {
	Place
	Class string `json:"class"`
	Type  string `json:"type"`
	Alias string `json:"alias"`

	Names   []string `json:"column_names"`
	Literal *Literal `json:"literal"`
	Param   string   `json:"identifier"`
	Index   int      `json:"index"`

	Catalog    string          `json:"catalog"`
	Schema     string          `json:"schema"`
	Name       string          `json:"function_name"`
	Path       json.RawMessage `json:"qualified_name"`
	Args       []*Argument     `json:"arguments"`
	Distinct   bool            `json:"distinct"`
	Filter     *Expr           `json:"filter"`
	OrderBy    *Modifier       `json:"order_bys"`
	IsOperator bool            `json:"is_operator"`

	Partitions   []*Expr  `json:"partitions"`
	Orders       []*Order `json:"orders"`
	ArgOrders    []*Order `json:"arg_orders"`
	WindowFilter *Expr    `json:"filter_expr"`
	Start        string   `json:"start"`
	End          string   `json:"end"`
	StartExpr    *Expr    `json:"start_expr"`
	EndExpr      *Expr    `json:"end_expr"`
	Exclusion    string   `json:"exclude_clause"`
	IgnoreNulls  bool     `json:"ignore_nulls"`
	SaysNulls    bool     `json:"has_ignore_nulls"`

	Children []*Expr `json:"children"`
	Child    *Expr   `json:"child"`
	Left     *Expr   `json:"left"`
	Right    *Expr   `json:"right"`
	Input    *Expr   `json:"input"`
	Lower    *Expr   `json:"lower"`
	Upper    *Expr   `json:"upper"`
	Whens    []*When `json:"case_checks"`
	Else     *Expr   `json:"else_expr"`

	CastType  *Expr  `json:"type_expr"`
	TryCast   bool   `json:"try_cast"`
	TypeName  string `json:"type_name"`
	Collation string `json:"collation"`

	// Params and Body are a lambda's two sides. Body is also what COLUMNS(...) holds.
	Params *Expr  `json:"lhs"`
	Body   *Expr  `json:"expr"`
	Arrow  string `json:"syntax_type"`

	Subquery     *Nested `json:"subquery"`
	SubqueryType string  `json:"subquery_type"`
	Comparison   string  `json:"comparison_type"`

	Relation         string          `json:"relation_name"`
	IsColumns        bool            `json:"columns"`
	Exclude          []string        `json:"exclude_list"`
	QualifiedExclude []QualifiedName `json:"qualified_exclude_list"`
	Replace          []*Replacement  `json:"replace_list"`
	Rename           []struct {
		From QualifiedName `json:"key"`
		To   string        `json:"value"`
	} `json:"rename_list"`

	// Text is what a Verbatim says.
	Text string `json:"-"`
	// Within, if not 0, promises that a subtraction takes at most so many microseconds, and at least none.
	Within int64 `json:"-"`
}

// Literal is a constant as it was typed.
type Literal struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Argument is one argument of a call, perhaps named.
type Argument struct {
	Name string `json:"name"`
	Expr *Expr  `json:"expression"`
}

// When is one branch of a CASE.
type When struct {
	When *Expr `json:"when_expr"`
	Then *Expr `json:"then_expr"`
}

// QualifiedName is a column, perhaps with its table.
type QualifiedName struct {
	Table  string `json:"table"`
	Column string `json:"column"`
}

// Replacement is one entry of * REPLACE (...).
type Replacement struct {
	Column string `json:"key"`
	Expr   *Expr  `json:"value"`
}

// As returns a copy with another alias.
func (e *Expr) As(alias string) *Expr {
	aliased := *e
	aliased.Alias = alias
	return &aliased
}

// FunctionName is the lower-case name of the function that e calls, or "".
func (e *Expr) FunctionName() string { return strings.ToLower(e.Name) }

// Sorting returns the ORDER BY inside a call.
func (e *Expr) Sorting() []*Order {
	if e.OrderBy == nil {
		return nil
	}
	return e.OrderBy.Orders
}

// Conjuncts splits a condition, which may be nil, at its ANDs.
func (e *Expr) Conjuncts() []*Expr {
	if e == nil {
		return nil
	}
	if e.Type != "CONJUNCTION_AND" {
		return []*Expr{e}
	}
	var conjuncts []*Expr
	for _, child := range e.Children {
		conjuncts = append(conjuncts, child.Conjuncts()...)
	}
	return conjuncts
}
