package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
)

// A model is derived from a stream and read by queries, as a view is. So it is stored, planned and depended on as a
// View, under a name that no stream or view can have.
const modelPrefix = "sys.models."

// ModelName is the View's name for a model.
func ModelName(name string) string { return modelPrefix + name }

// Learners is the package above, which knows what a model's definition means.
type Learners interface {
	// Signature fails if the definition does not fit the streams.
	Signature(definition catalog.View, objects *Objects) (*plan.Signature, error)
	// Lend offers a model as it is once it has learned a stream's live rows, to predict or else to draw.
	Lend(ctx context.Context, model *View, stream *eventlog.Stream, draws bool) (*duck.Loan, error)
}

// IsModel tells a model from a view.
func (v *View) IsModel() bool { return v.Model != nil }

// Declared is the name that the user gave.
func (v *View) Declared() string { return strings.TrimPrefix(v.Name, modelPrefix) }

// Kind is "view" or "model".
func (v *View) Kind() string {
	if v.IsModel() {
		return "model"
	}
	return "view"
}

// Label is the name of a view, and says of a model that it is one.
func (v *View) Label() string {
	if v.IsModel() {
		return "model " + v.Declared()
	}
	return v.Name
}

// Model returns the model with a name in any letter case, or nil.
func (o *Objects) Model(name string) *View { return o.derived(ModelName(name)) }

// Models lists the models by name.
func (o *Objects) Models() []*View {
	return slices.DeleteFunc(o.allDerived(), func(v *View) bool { return !v.IsModel() })
}

// NoModel is the error for a name that no model has.
func (o *Objects) NoModel(name string) *fault.Error {
	var names []string
	for _, model := range o.Models() {
		names = append(names, model.Declared())
	}
	return fault.New(fault.NotFound, "there is no model %q", name).Suggest(name, names)
}

func (o *Objects) lookupModel(name string) (plan.Relation, error) {
	switch model := o.Model(name); {
	case model == nil:
		return plan.Relation{}, o.NoModel(name)
	case model.Broken != nil:
		return plan.Relation{}, model.Broken
	default:
		return plan.Relation{Name: model.Name, Kind: plan.Model, Signature: model.Signature}, nil
	}
}

// planModel gives a plan that says only what the model reads.
func (d *definer) planModel(v *View) (_ *plan.View, err error) {
	if v.Signature, err = d.Learners.Signature(v.View, d.objects); err != nil {
		return nil, err
	}
	return &plan.View{Finish: &plan.Template{}, Reads: []plan.Relation{relationOf(d.objects.streams[schema.NameKey(v.Signature.Stream)])}}, nil
}

func (b *binder) lendModel(input plan.Input, commit int64) (string, error) {
	signature := input.Relation.Signature
	stream, err := b.stream(b.Objects.StreamID(signature.Stream), signature.Stream, commit)
	if err != nil {
		return "", err
	}
	loan, err := b.Learners.Lend(b.ctx, b.Objects.derived(input.Relation.Name), stream, input.Draws)
	if err != nil {
		return "", fmt.Errorf("model %s: %w", signature.Model, err)
	}
	b.Reads = append(b.Reads, "the model "+signature.Model)
	return b.loans.Add(loan).Number(), nil
}
