package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

var (
	// orderless aggregates have states that merge, in any order, to what the aggregate gives over all rows.
	orderless = words(`count_star count count_if countif sum fsum sumkahan kahan_sum avg mean favg min max product
		stddev stddev_samp stddev_pop variance var_samp var_pop sem skewness kurtosis kurtosis_pop
		corr covar_pop covar_samp regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy
		bool_and bool_or bit_and bit_or bit_xor median quantile quantile_cont quantile_disc approx_count_distinct`)
	// selfMerging aggregates, among those, merge by running over their own results, so those are their states.
	selfMerging = words("min max sum product bool_and bool_or bit_and bit_or bit_xor")
	// loose aggregates merge too, but ties and the order of merging may change their result.
	loose = words("approx_quantile approx_top_k arg_min arg_max argmin argmax min_by max_by arg_min_null arg_max_null")
	// collecting aggregates keep every value, in an order.
	collecting = words("list array_agg string_agg group_concat listagg")
	// choosing aggregates take one row by an order, which an arg_min does in constant space.
	choosing = map[string]string{"first": "arg_min_null", "arbitrary": "arg_min_null", "last": "arg_max_null", "any_value": "arg_min"}
	// idempotent aggregates give the same when a value comes twice.
	idempotent = words("min max bool_and bool_or bit_and bit_or approx_count_distinct")
	// countingFromZero aggregates are not NULL for no rows.
	countingFromZero = words("count count_star regr_count approx_count_distinct")
	// withLimit counts the arguments of aggregates that take a number of results after them, and then have no state.
	withLimit = map[string]int{"min": 1, "max": 1, "arg_min": 2, "arg_max": 2, "argmin": 2, "argmax": 2, "min_by": 2, "max_by": 2}
)

// expandMacro spells out DuckDB's aggregate macros whose parts are mergeable, or returns nil.
func expandMacro(call *syntax.Expr) *syntax.Expr {
	if call.Distinct || call.Filter != nil || len(call.Sorting()) > 0 {
		return nil
	}
	switch name := call.FunctionName(); {
	case (name == "geomean" || name == "geometric_mean") && len(call.Args) == 1:
		return syntax.Call("exp", syntax.Call("avg", syntax.Call("ln", call.Args[0].Expr)))
	case (name == "wavg" || name == "weighted_avg") && len(call.Args) == 2:
		value, weight := call.Args[0].Expr, call.Args[1].Expr
		weights := syntax.Call("sum", when(isNotNull(value), weight, syntax.Integer(0)))
		return syntax.Infix(syntax.Call("sum", syntax.Infix(value, "*", weight)), "/", weights)
	default:
		return nil
	}
}

func isNotNull(e *syntax.Expr) *syntax.Expr {
	return &syntax.Expr{Class: syntax.Operator, Type: "OPERATOR_IS_NOT_NULL", Children: []*syntax.Expr{e}}
}

func when(condition, then, otherwise *syntax.Expr) *syntax.Expr {
	return &syntax.Expr{Class: syntax.Case, Whens: []*syntax.When{{When: condition, Then: then}}, Else: otherwise}
}

// mapInputs replaces what an aggregate reads from each row. Constants after the first argument are
// settings and stay. Nothing is evaluated on a row that the FILTER leaves out.
func mapInputs(call *syntax.Expr, replace func(*syntax.Expr) *syntax.Expr) *syntax.Expr {
	plain := *call
	plain.Filter = nil
	// In quantile_cont(0.5 ORDER BY x), which is how WITHIN GROUP parses, the values are those of x.
	first := len(call.Args) != 1 || len(call.Sorting()) == 0 || !strings.HasPrefix(call.FunctionName(), "quantile")
	mapped := syntax.Mapper{Expr: func(input *syntax.Expr) *syntax.Expr {
		if setting := !first && !readsRow(input); setting {
			return input
		}
		if first = false; call.Filter != nil && canFail(input) {
			input = when(truth(call.Filter), input, syntax.Null())
		}
		return replace(input)
	}}.InExpr(&plain)
	if call.Filter != nil {
		mapped.Filter = replace(truth(call.Filter))
	}
	return mapped
}

func boolean(text string) *syntax.Expr {
	return &syntax.Expr{Class: syntax.Constant, Literal: &syntax.Literal{Kind: "BOOLEAN", Text: text}}
}

// state says how one aggregate is kept. Its call reads the columns of a fold's row expressions.
type state struct {
	call *syntax.Expr
	// fromSet, if set, finishes the aggregate from the list of its distinct values, which is then the state.
	// DuckDB's own DISTINCT states merge as if no value were in both.
	fromSet func(set string) string
	set     string
	// repeated is the set with its values as often as they came.
	repeated string
	// thin, if set, is the function that drops from the set what the aggregate has no need of.
	thin  string
	loose bool
}

// settle gives an aggregate the one meaning that does not depend on batches, or says why it has no state.
func settle(original *syntax.Expr) (*syntax.Expr, whyNot) {
	call, name := *original, original.FunctionName()
	byArrival := append(slices.Clip(call.Sorting()), &syntax.Order{Direction: "ASCENDING", Nulls: "ORDER_DEFAULT", Expr: syntax.Ref(schema.ID.Name)})
	switch {
	case withLimit[name] > 0 && len(call.Args) > withLimit[name]:
	case call.Distinct && slices.Contains(idempotent, name):
		call.Distinct, call.OrderBy = false, nil
		return &call, ""
	case call.Distinct:
		sorted := len(call.Sorting()) == 0 || len(call.Sorting()) == 1 && call.Sorting()[0].Expr.SQL() == call.Args[0].Expr.SQL()
		unary := !slices.ContainsFunc(call.Args[1:], func(a *syntax.Argument) bool { return readsRow(a.Expr) })
		if tuple := call.Args[0].Expr; name == "count" && tuple.FunctionName() == "row" {
			call.Args, call.OrderBy = []*syntax.Argument{{Expr: withFieldNames(tuple)}}, nil
		}
		if sorted && unary && (slices.Contains(collecting, name) || slices.Contains(orderless, name)) {
			return &call, ""
		}
	case choosing[name] != "" && len(call.Args) == 1:
		chooser := syntax.Call(choosing[name], call.Args[0].Expr, sortKey(byArrival))
		chooser.Filter = call.Filter
		return chooser, ""
	case slices.Contains(collecting, name):
		call.OrderBy = &syntax.Modifier{Type: syntax.OrderBy, Orders: byArrival}
		return &call, ""
	case len(call.Sorting()) == 0 && slices.Contains(loose, name), slices.Contains(orderless, name):
		if !strings.HasPrefix(name, "quantile") { // there, DESC counts from the other end
			call.OrderBy = nil
		}
		return &call, ""
	}
	return nil, because("%s has no state that can be merged", original.SQL())
}

// withFieldNames turns (a, b) into a struct, which a partial can hold.
func withFieldNames(tuple *syntax.Expr) *syntax.Expr {
	named := syntax.Call("struct_pack")
	for i, field := range tuple.Args {
		named.Args = append(named.Args, &syntax.Argument{Name: fmt.Sprintf("f%d", i), Expr: field.Expr})
	}
	return named
}

func spellOrder(o *syntax.Order) (direction, nulls string) {
	direction, nulls = "ASC", "NULLS LAST"
	if o.Direction == "DESCENDING" {
		direction = "DESC"
	}
	if o.Nulls == "NULLS FIRST" {
		nulls = o.Nulls
	}
	return direction, nulls
}

func sortKey(orders []*syntax.Order) *syntax.Expr {
	if len(orders) == 1 {
		return orders[0].Expr // _id alone
	}
	var args []*syntax.Expr
	for _, o := range orders {
		direction, nulls := spellOrder(o)
		args = append(args, o.Expr, syntax.Text(direction+" "+nulls))
	}
	return syntax.Call("create_sort_key", args...)
}

func stateOf(call *syntax.Expr, isSketch bool) state {
	name := call.FunctionName()
	s := state{call: call, loose: slices.Contains(loose, name)}
	if !call.Distinct {
		return s
	}
	value, keep := call.Args[0].Expr.SQL(), "true"
	if call.Filter != nil {
		keep = call.Filter.SQL()
	}
	order := "'ASC', 'NULLS LAST'"
	if len(call.Sorting()) > 0 {
		direction, nulls := spellOrder(call.Sorting()[0])
		order = schema.QuoteText(direction) + ", " + schema.QuoteText(nulls)
	}
	s.loose = slices.Contains(collecting, name) && len(call.Sorting()) == 0
	arguments := fmt.Sprintf("%s) FILTER (WHERE %s AND %[1]s IS NOT NULL)", value, keep)
	s.set, s.repeated = "list(DISTINCT "+arguments, "list("+arguments
	switch {
	case isSketch:
		s.loose, s.thin, s.set = false, duck.SketchThin, duck.SketchThin+"(coalesce("+s.set+", []))"
		s.fromSet = func(set string) string { return set }
	case name == "count":
		s.fromSet = func(set string) string { return "coalesce(len(" + set + "), 0)" }
	case name == "list" || name == "array_agg":
		// These keep NULL, which survives merging only inside a list of its own.
		s.set = fmt.Sprintf("list(DISTINCT [%s]) FILTER (WHERE %s)", value, keep)
		s.fromSet = func(set string) string {
			return fmt.Sprintf("CASE WHEN len(%s) > 0 THEN list_sort(flatten(%[1]s), %s) END", set, order)
		}
	default:
		settings := ""
		for _, arg := range call.Args[1:] {
			settings += ", " + arg.Expr.SQL()
		}
		s.fromSet = func(set string) string {
			return fmt.Sprintf("list_aggregate(list_sort(%s, %s), %s%s)", set, order, schema.QuoteText(name), settings)
		}
	}
	return s
}

// export is the aggregate that gives the state.
func (s state) export() string {
	if s.fromSet != nil {
		return s.set
	}
	if s.mergesItself() {
		return s.call.SQL()
	}
	return "(" + s.call.SQL() + " EXPORT_STATE)"
}

func (s state) mergesItself() bool {
	return s.fromSet == nil && slices.Contains(selfMerging, s.call.FunctionName())
}
