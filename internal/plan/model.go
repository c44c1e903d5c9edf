package plan

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// A call of predict or choose stays as it was typed until a template is printed, and no fold takes it. The template
// then has an input for the model, which is given a loan's number in place of a SELECT.
const predict, choose = "predict", "choose"

// ModelSchema is what a Catalog is asked for a model by. No query can spell it.
const ModelSchema = "\x00model"

// Signature is how a model is called.
type Signature struct {
	// ID changes when it is replaced.
	ID string
	// Model is its name, and Stream that of what it learns from.
	Model, Stream string
	// Arguments come after the model's name.
	Arguments []Argument
	// Result is the type of a prediction, which comes as text if Spelled and otherwise as a DOUBLE.
	Result  string
	Spelled bool
	Chooses bool
}

// Argument is one of a model's, by the column that it stands for. It is passed on as text if Spelled, and is otherwise a DOUBLE.
type Argument struct {
	Name, Type string
	Spelled    bool
	// Time says that the DOUBLE is its microseconds since 1970.
	Time bool
}

// SQL turns a value into what the model takes.
func (a Argument) SQL(value string) string { return a.converted(verbatim(value)).SQL() }

func verbatim(sql string) *syntax.Expr { return &syntax.Expr{Class: syntax.Verbatim, Text: sql} }

func (a Argument) converted(value *syntax.Expr) *syntax.Expr {
	if value = castTo(value, a.Type); a.Spelled && a.Type != "VARCHAR" {
		return castTo(value, "VARCHAR")
	} else if a.Time {
		return castTo(syntax.Call("epoch_us", value), "DOUBLE")
	}
	return value
}

// castTo takes a type of a column other than a list.
func castTo(value *syntax.Expr, columnType string) *syntax.Expr {
	cast := syntax.CastTo(value, columnType)
	if cast.Place = value.Place; strings.HasPrefix(columnType, "DECIMAL") {
		return syntax.Call("cast_to_type", value, verbatim("NULL::"+columnType))
	}
	return cast
}

func (s *Signature) usage(function string) string {
	arguments := []string{schema.QuoteText(s.Model)}
	for _, argument := range s.Arguments {
		arguments = append(arguments, syntax.FormatName(argument.Name))
	}
	return function + "(" + strings.Join(arguments, ", ") + ")"
}

func callsModel(e *syntax.Expr) bool {
	return e.FunctionName() == predict || e.FunctionName() == choose
}

// resolveModel checks a call, and notes the model among the inputs.
func (r *resolved) resolveModel(call *syntax.Expr) error {
	function, name, isConstant := call.FunctionName(), "", false
	if len(call.Args) > 0 {
		name, isConstant = call.Args[0].Expr.Quoted()
	}
	if !isConstant || call.Class != syntax.Function || call.Schema != "" || call.Distinct || call.Filter != nil || len(call.Sorting()) > 0 ||
		slices.ContainsFunc(call.Args, func(a *syntax.Argument) bool { return a.Name != "" }) {
		return fault.New(fault.Invalid, "%s takes a model's name in single quotes, and then plain values", function).
			WithHint("sys.models has each model's usage").At(call.Offset())
	}
	relation, err := r.catalog.Lookup(ModelSchema, name)
	switch signature := relation.Signature; {
	case err != nil:
		return fault.From(err).At(call.Args[0].Expr.Offset())
	case function == choose && !signature.Chooses:
		return fault.New(fault.Invalid, "model %s is not a bandit, so it has no arms to choose from", signature.Model).
			WithHint("use %s", signature.usage(predict)).At(call.Offset())
	case len(call.Args) != 1+len(signature.Arguments):
		return fault.New(fault.Invalid, "model %s takes %d values after its name, not %d", signature.Model, len(signature.Arguments), len(call.Args)-1).
			WithHint("use %s", signature.usage(function)).At(call.Offset())
	}
	r.inputs = append(r.inputs, Input{Relation: relation})
	return nil
}

// Usage spells a call, with the names of the columns that the model learns from.
func (s *Signature) Usage() string {
	if s.Chooses {
		return s.usage(choose)
	}
	return s.usage(predict)
}

// callback turns a call into one of a template's input. Equal calls stay equal, as GROUP BY needs.
func (r *resolved) callback(call *syntax.Expr, t *Template) *syntax.Expr {
	name, _ := call.Args[0].Expr.Quoted()
	isModel := func(in Input) bool { return in.isModel() && sameName(in.Relation.Signature.Model, name) }
	input := Input{Relation: r.inputs[slices.IndexFunc(r.inputs, isModel)].Relation, Draws: call.FunctionName() == choose}
	number := slices.IndexFunc(t.Inputs, func(in Input) bool { return isModel(in) && in.Draws == input.Draws })
	if number < 0 {
		number, t.Inputs = len(t.Inputs), append(t.Inputs, input)
	}
	signature, function := input.Relation.Signature, duck.CallNumber
	if input.Draws {
		function = duck.DrawText
	} else if signature.Spelled {
		function = duck.CallText
	}
	values := []*syntax.Expr{{Class: syntax.Slot, Index: number}}
	for i, argument := range signature.Arguments {
		values = append(values, argument.converted(call.Args[i+1].Expr))
	}
	result := syntax.Call(function, values...)
	result.Place = call.Place
	return castTo(result, signature.Result).As(call.Alias)
}

func (in Input) isModel() bool { return in.Relation.Kind == Model }

// Mention makes one of a template's inputs name every parameter; see duck.Mentioning.
func (t *Template) Mention(params []duck.Param, inputs []string) {
	if i := slices.IndexFunc(t.Inputs, func(in Input) bool { return !in.isModel() }); i >= 0 {
		inputs[i] = duck.Mentioning(params, inputs[i])
	}
}
