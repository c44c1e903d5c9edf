package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
)

// revived gives a partial's column the type of its aggregate's state. The subquery is bound but never run.
func (f *Fold) revived(i int) string {
	prototype := fmt.Sprintf("(SELECT %s FROM (%s))", f.states[i].export(), f.noInputs)
	if f.isListState(i) {
		return fmt.Sprintf("cast_to_type([%s], [%s])[1]", f.States[i].Name, prototype)
	}
	return fmt.Sprintf("cast_to_type(%s, %s)", f.States[i].Name, prototype)
}

// stored is the inverse of revived, as a select item.
func (f *Fold) stored(i int, state string) string {
	if f.isListState(i) {
		return fmt.Sprintf("([%s]::%s[])[1] AS %s", state, f.States[i].Type, f.States[i].Name)
	}
	return fmt.Sprintf("%s::%s AS %s", state, f.States[i].Type, f.States[i].Name)
}

// isListState picks the states that must be cast inside a list. DuckDB skips a cast between a state and
// a plain list, and then fails an assertion where the two types meet.
func (f *Fold) isListState(i int) bool {
	s := f.states[i]
	return s.fromSet == nil && !s.mergesItself() && strings.HasSuffix(f.States[i].Type, "[]")
}

// isIntegerSet picks the states that are quicker to collect whole and rid of repeats afterwards.
func (f *Fold) isIntegerSet(i int) bool {
	return f.states[i].fromSet != nil && f.states[i].thin == "" && slices.Contains(words("BIGINT[] INTEGER[]"), f.States[i].Type)
}

func (f *Fold) distinctIntegers(i int, list string) string {
	return fmt.Sprintf("%s(%s)::%s", duck.DistinctIntegers, list, f.States[i].Type)
}

func (f *Fold) folded(i int) string {
	if f.isIntegerSet(i) && f.feed.isStream() { // a join's rows may be too many to collect
		return f.distinctIntegers(i, f.states[i].repeated)
	}
	return f.states[i].export()
}

func (f *Fold) combined(i int) string {
	if f.isIntegerSet(i) {
		return f.distinctIntegers(i, "flatten(list("+f.States[i].Name+"))")
	}
	if f.states[i].fromSet != nil {
		return cmp.Or(f.states[i].thin, "list_distinct") + "(flatten(list(" + f.States[i].Name + ")))"
	}
	if f.states[i].mergesItself() {
		return f.states[i].call.FunctionName() + "(" + f.States[i].Name + ")"
	}
	return "combine_aggr(" + f.revived(i) + ")"
}

// MergeSQL makes one partial of the rows of several.
func (f *Fold) MergeSQL(partials string) string {
	values := f.keyNames()
	for i := range f.States {
		values = append(values, f.stored(i, f.combined(i)))
	}
	return f.top.of(f.group(values, partials))
}

// ResultSQL gives the result of the rows of some partials. With merged, no two of the rows have the same keys.
// That of a top may have more rows than matter.
func (f *Fold) ResultSQL(partials string, merged bool) string {
	values := f.keyNames()
	for i := range f.states {
		values = append(values, fmt.Sprintf("%s AS v%d", f.value(i, merged), i))
	}
	if merged {
		return "SELECT " + strings.Join(values, ", ") + " FROM (" + partials + ")"
	}
	return f.group(values, partials)
}

// value finishes a state. Unless merged, it is an aggregate that combines several first.
func (f *Fold) value(i int, merged bool) string {
	var value string
	switch s := f.states[i]; {
	case s.fromSet != nil && merged:
		value = s.fromSet(f.States[i].Name)
	case s.fromSet != nil:
		value = s.fromSet(f.combined(i))
	case s.mergesItself() && merged:
		value = f.States[i].Name
	case s.mergesItself():
		value = f.combined(i)
	case f.plainly(i, merged) != "":
		value = f.plainly(i, merged)
	case merged:
		value = "finalize(" + f.revived(i) + ")"
	case slices.Contains(countingFromZero, s.call.FunctionName()):
		value = "coalesce(finalize(" + f.combined(i) + "), 0)"
	default:
		value = "finalize(" + f.combined(i) + ")"
	}
	return value + "::" + f.results[i]
}

// plainly finishes the commonest states by arithmetic, which DuckDB plans several times more quickly than
// reviving them. Unless merged, it adds them up first. It is "" for other states.
func (f *Fold) plainly(i int, merged bool) string {
	total := func(value string) string {
		if merged {
			return value
		}
		return "sum(" + value + ")"
	}
	switch name, state := f.states[i].call.FunctionName(), f.States[i]; {
	case (name == "count" || name == "count_star") && state.Type == "BIGINT":
		return "coalesce(" + total(state.Name) + ", 0)"
	case name == "avg" && state.Type == `STRUCT("count" UBIGINT, "value" DOUBLE)`:
		count := total(state.Name + `."count"::DOUBLE`)
		return fmt.Sprintf("CASE WHEN %s > 0 THEN %s / %[1]s END", count, total(state.Name+`."value"`))
	default:
		return ""
	}
}

// DifferenceSQL lists the rows in which a result differs from the aggregates run over a source, with no
// states. Floats may differ by rounding. Values that ties or the order of merging decide are not compared.
func (f *Fold) DifferenceSQL(result, source string) string {
	values := f.keyNames()
	for i, s := range f.states {
		if values = append(values, fmt.Sprintf("%s AS v%d", s.call.SQL(), i)); s.thin != "" {
			values[len(values)-1] = fmt.Sprintf("%s AS v%d", s.set, i)
		}
	}
	return f.CompareSQL(result, f.group(values, f.rows(f.guard.GoodSQL(source), "true", false)))
}

// CompareSQL is DifferenceSQL for two results.
func (f *Fold) CompareSQL(result, fresh string) string {
	same, differ := []string{}, []string{"kept.present IS NULL", "fresh.present IS NULL"}
	for _, key := range f.keyNames() {
		same = append(same, fmt.Sprintf("kept.%s IS NOT DISTINCT FROM fresh.%[1]s", key))
	}
	for i, s := range f.states {
		test := "kept.v%d IS DISTINCT FROM fresh.v%[1]d"
		if f.results[i] == "DOUBLE" || f.results[i] == "FLOAT" {
			test += " AND (abs(kept.v%[1]d - fresh.v%[1]d) / greatest(abs(fresh.v%[1]d), 1) <= 1e-6) IS NOT TRUE"
		}
		if !s.loose {
			differ = append(differ, fmt.Sprintf(test, i))
		}
	}
	if !f.Grouped {
		return fmt.Sprintf("((%s) EXCEPT ALL (%s)) UNION ALL ((%[2]s) EXCEPT ALL (%[1]s))", f.top.of(result), f.top.of(fresh))
	}
	return fmt.Sprintf("SELECT 1 FROM (SELECT *, true AS present FROM (%s)) kept FULL JOIN (SELECT *, true AS present FROM (%s)) fresh ON %s WHERE %s",
		result, fresh, and(same), strings.Join(differ, " OR "))
}
