package plan

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

type function struct {
	aggregate, volatile bool
}

// functions holds, by name, those that users may call outside FROM.
type functions map[string]function

func words(text string) []string { return strings.Fields(text) }

var (
	tableFunctions = words("range generate_series unnest json_each json_tree repeat pg_timezone_names")
	// refused functions reach settings, logs or the catalog, bind SQL text, sleep, or forge aggregate states.
	refused = words(`write_log setseed nextval currval setval sleep_ms pg_sleep current_setting getvariable current_query stats
		json_serialize_plan json_deserialize_sql get_block_size pg_get_viewdef pg_get_constraintdef format_type index_key
		finalize combine combine_aggr to_aggregate_state`)
	refusedPrefixes = words("__ freshet_")
	// clockFunctions is our own list, as DuckDB marks some that read the clock as consistent.
	clockFunctions = words(`now today ago current_date current_localtime current_localtimestamp get_current_time
		get_current_timestamp transaction_timestamp pg_postmaster_start_time pg_conf_load_time`)
	// clockWords parse as columns.
	clockWords = words("current_timestamp current_date current_time localtime localtimestamp")
	// expanders give several rows for one.
	expanders       = words("unnest unlist generate_subscripts regexp_split_to_table")
	aggregateMacros = words(`geomean geometric_mean wavg weighted_avg json_group_array json_group_object json_group_structure
		variant_group_array`)
)

func loadFunctions(db *duck.DB) (functions, error) {
	table, err := db.Query(context.Background(), `
		SELECT lower(function_name), bool_or(function_type = 'aggregate'), bool_or(stability = 'VOLATILE')
		FROM duckdb_functions() WHERE function_type IN ('scalar', 'aggregate', 'window', 'macro') GROUP BY ALL`)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	// The binder knows these without the catalog.
	known := functions{"unnest": {}, "unlist": {}, "date": {}, "ifnull": {}}
	known[predict], known[choose] = function{}, function{volatile: true}
	for row := range table.Rows() {
		name := row.Value(0).String()
		if !slices.Contains(refused, name) && !slices.ContainsFunc(refusedPrefixes, func(p string) bool { return strings.HasPrefix(name, p) }) {
			known[name] = function{row.Value(1).Int() == 1 || slices.Contains(aggregateMacros, name), row.Value(2).Int() == 1}
		}
	}
	return known, nil
}

func (f functions) check(call *syntax.Expr) error {
	name := call.FunctionName()
	if _, allowed := f[name]; allowed {
		return nil
	}
	if slices.Contains(refused, name) {
		return fault.New(fault.Forbidden, "the function %s is not allowed", name).At(call.Offset())
	}
	return fault.New(fault.Invalid, "there is no function %s", call.Name).Suggest(name, slices.Sorted(maps.Keys(f))).At(call.Offset())
}

func checkTableFunction(t *syntax.Table) error {
	if t.Function.Class == syntax.Verbatim {
		return nil
	}
	if name := t.Function.FunctionName(); !slices.Contains(tableFunctions, name) || t.Function.Schema != "" {
		return fault.New(fault.Forbidden, "%s is not a table function that a query may use", name).
			WithHint("those are %s; files come in by freshet load", strings.Join(slices.Concat(windowFunctions, tableFunctions), ", ")).At(t.Offset())
	}
	return nil
}

func (f functions) isAggregate(e *syntax.Expr) bool {
	return e.Class == syntax.Function && f[e.FunctionName()].aggregate
}

// groups reports whether a SELECT aggregates its rows.
func (f functions) groups(q *syntax.Query) bool {
	groups := len(q.GroupSets) > 0 || q.GroupsByAll() || q.Having != nil
	syntax.Mapper{Expr: func(e *syntax.Expr) *syntax.Expr {
		groups = groups || e.Has(f.isAggregate)
		return e
	}}.InQuery(q)
	return groups
}

func (f functions) isVolatile(e *syntax.Expr) bool { return f[e.FunctionName()].volatile }

func readsClock(e *syntax.Expr) bool {
	if e.Class == syntax.ColumnRef {
		return len(e.Names) == 1 && slices.Contains(clockWords, strings.ToLower(e.Names[0]))
	}
	// With a table's name before it, x.age() has its argument there.
	return slices.Contains(clockFunctions, e.FunctionName()) || e.FunctionName() == "age" && len(e.Args) < 2
}

func isClass(class string) func(*syntax.Expr) bool {
	return func(e *syntax.Expr) bool { return e.Class == class }
}

func isColumn(e *syntax.Expr) bool { return e.Class == syntax.ColumnRef && !readsClock(e) }

// readsRow reports whether an expression names a column, other than the parameters of its lambdas and those given.
func readsRow(e *syntax.Expr, params ...string) bool {
	if isColumn(e) {
		return !hasName(params, e.Names[0])
	}
	reads, params := false, withParams(params, e)
	syntax.Mapper{Expr: func(child *syntax.Expr) *syntax.Expr {
		reads = reads || readsRow(child, params...)
		return child
	}}.InExpr(e)
	return reads
}

// withParams adds those of e, if it is a lambda.
func withParams(params []string, e *syntax.Expr) []string {
	if e.IsLambda() {
		for _, param := range e.LambdaParams() {
			params = append(slices.Clip(params), param.Names...)
		}
	}
	return params
}

// looksBeyondRow reports whether a node's value depends on more than the row at hand.
func (f functions) looksBeyondRow(e *syntax.Expr) bool {
	switch e.Class {
	case syntax.Window, syntax.SubqueryExpr, syntax.Star, syntax.Positional, syntax.Parameter:
		return true
	}
	return f.isAggregate(e) || f.isVolatile(e) || readsClock(e) || isGrouping(e) || isExpander(e) || callsModel(e)
}

func isGrouping(e *syntax.Expr) bool { return e.Type == "GROUPING_FUNCTION" }

func isExpander(e *syntax.Expr) bool { return slices.Contains(expanders, e.FunctionName()) }
