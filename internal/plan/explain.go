package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/syntax"
)

// Step is a line of EXPLAIN.
type Step struct {
	Step, Detail string
}

func (f *Fold) steps(r recipe) []Step {
	detail := "SELECT " + spellAll(slices.Concat(f.keys, r.calls)) + " FROM " + f.feed.spell()
	if len(f.guard.filters) > 0 {
		detail += " WHERE " + syntax.And(f.guard.filters...).SQL()
	}
	merge := "append the rows"
	switch {
	case r.top != nil:
		merge = "keep the rows where " + r.top.condition()
	case f.Grouped && len(f.keys) > 0:
		detail, merge = detail+" GROUP BY "+spellAll(f.keys), "combine the states with equal "+spellAll(f.keys)
	case f.Grouped:
		merge = "combine the states"
	case f.Light:
		merge += ", or read them from the stream until reads would gain by a copy"
	}
	return append(f.feed.steps(), Step{"fold", detail}, Step{"merge", merge})
}

func (f *feed) spell() string {
	switch {
	case f.isStream():
		return syntax.FormatName(f.Name)
	case len(f.branches) > 0:
		return "(" + strings.Join(mapEach(f.branches, arm.spell), " UNION ALL ") + ")"
	}
	operands, conditions := mapEach(f.arms, arm.spell), mapEach(f.links, func(c comparison) *syntax.Expr { return syntax.Infix(c.left, c.op, c.right) })
	for _, each := range f.lookups {
		operands, conditions = append(operands, strings.TrimSuffix(each.prefix, ".")), append(conditions, each.on...)
	}
	return strings.Join(operands, " JOIN ") + " ON " + and(mapEach(conditions, (*syntax.Expr).SQL))
}

func (a arm) spell() string {
	if len(a.guard.filters) == 0 {
		return a.rows.spell()
	}
	return fmt.Sprintf("(%s WHERE %s)", a.rows.spell(), syntax.And(a.guard.filters...).SQL())
}

// steps says what each join costs.
func (f *feed) steps() (steps []Step) {
	for _, a := range slices.Concat(f.branches, f.arms) {
		steps = append(steps, a.rows.steps()...)
	}
	for from, a := range f.arms {
		for to, other := range f.arms {
			var columns []string
			for _, b := range f.bands {
				if b.from == from && b.to == to && !slices.Contains(columns, b.column.Name) {
					columns = append(columns, b.column.Name)
				}
			}
			if len(columns) > 0 {
				steps = append(steps, Step{"join", fmt.Sprintf("new rows of %s meet the rows of %s within their range of %s", a.rows.Name, other.rows.Name, strings.Join(columns, " and "))})
			} else if from != to {
				steps = append(steps, Step{"join", fmt.Sprintf("new rows of %s meet all the rows of %s", a.rows.Name, other.rows.Name)})
			}
		}
	}
	for _, each := range f.lookups {
		for _, table := range each.template.Inputs {
			steps = append(steps, Step{"join", fmt.Sprintf("new rows meet the table %s, and all are folded again when it changes", table.Relation.Name)})
		}
	}
	return steps
}

func (v *View) explain(why map[string]whyNot, setback whyNot) {
	inputs := make([]string, len(v.Finish.Inputs))
	for i, input := range v.Finish.Inputs {
		name := input.Relation.Name
		inputs[i] = name
		step := Step{"recompute", fmt.Sprintf("%s is read again, because %s", name, cmp.Or(setback, why[name], "its rows are not used one by one"))}
		switch {
		case input.Fold != nil:
			v.Folds, inputs[i] = append(v.Folds, input.Fold), "merged"
			continue
		case input.Relation.Kind == ViewKind:
			step = Step{"read", "the view " + name}
		case input.Relation.Kind == Table:
			step = Step{"read", "the table " + name}
		case input.Relation.Kind == Model:
			inputs[i] = input.Relation.Signature.Model
			step = Step{"read", "the model " + inputs[i]}
		case input.Relation.Kind == System:
			step.Detail = "sys." + name + " is read again"
		}
		if slices.Contains(v.Steps, step) {
			continue
		}
		if v.Steps = append(v.Steps, step); step.Step == "recompute" {
			v.Reasons = append(v.Reasons, step.Detail)
		}
	}
	v.Steps = append(v.Steps, Step{"finish", strings.ReplaceAll(v.Finish.SQL(inputs), "freshet_", "")})
}
