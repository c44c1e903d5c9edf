package engine

import (
	"context"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/model"
	"github.com/freshetdb/freshet/internal/syntax"
)

// createModel learns without a lock. A new model learns once it is stored, so that it is checkpointed on the way.
// A replacement learns first, so that the old one serves until then.
func (e *Engine) createModel(ctx context.Context, s *syntax.CreateModel) error {
	draft, err := e.draftModel(s)
	if draft == nil {
		return err
	}
	if e.runner.Objects().Model(s.Name.Text) != nil {
		if err := draft.Learn(ctx); err != nil {
			return err
		}
	}
	err = e.define(ctx, func(ctx context.Context) error {
		current, err := e.draftModel(s)
		if current == nil {
			return err
		}
		if !draft.SameAs(current) {
			draft = current
		}
		return e.storeModel(ctx, draft)
	})
	if err != nil {
		return err
	}
	return draft.Learn(ctx)
}

// draftModel returns nil if there is nothing to do.
func (e *Engine) draftModel(s *syntax.CreateModel) (*model.Draft, error) {
	objects, name := e.runner.Objects(), s.Name.Text
	old := objects.Model(name)
	switch {
	case old != nil && s.IfNotExists:
		return nil, nil
	case old != nil && !s.OrReplace:
		return nil, taken("model", s.Name).WithHint("CREATE OR REPLACE changes it")
	case old != nil:
		name = old.Declared()
	case len(objects.Models()) >= model.MostModels:
		return nil, fault.New(fault.TooLarge, "there are %d models already", model.MostModels).WithHint("with the option key, one model serves many values")
	default:
		if err := e.models.CheckRoom(); err != nil {
			return nil, err
		}
	}
	if err := checkName(name); err != nil {
		return nil, fault.From(err).At(s.Name.Offset)
	}
	stream := e.log.Snapshot().Stream(objects.StreamID(s.Stream.Text))
	if kind := kindOf(objects, s.Stream.Text); kind != "" && kind != kindStream {
		return nil, fault.New(fault.Invalid, "%s is a %s, and a model learns from a stream", s.Stream.Text, kind).
			WithHint("INSERT ... SELECT can copy its rows into one").At(s.Stream.Offset)
	} else if stream == nil {
		return nil, objects.NotFound(kindStream, s.Stream.Text).At(s.Stream.Offset)
	}
	draft, err := e.models.Draft(name, stream, s)
	if err != nil || old != nil && old.Broken == nil && draft.Repeats(old) {
		return nil, err
	}
	return draft, nil
}

func (e *Engine) storeModel(ctx context.Context, draft *model.Draft) error {
	objects, err := e.runner.With(ctx, draft.View)
	if err != nil {
		return err
	}
	if err := e.log.Catalog.Apply(ctx, &catalog.Change{Contents: catalog.Contents{Views: []catalog.View{draft.View}}}); err != nil {
		e.runner.Abandon(objects)
		return err
	}
	e.publish(objects)
	e.models.Adopt(draft)
	return e.models.Sweep(ctx)
}

func (e *Engine) dropModel(ctx context.Context, s *syntax.DropModel) error {
	objects := e.runner.Objects()
	dropped := objects.Model(s.Name.Text)
	if dropped == nil && s.IfExists {
		return nil
	} else if dropped == nil {
		return objects.NoModel(s.Name.Text).At(s.Name.Offset)
	}
	return e.dropWithReaders(ctx, dropped.Name, s.Name, s.Cascade, func(views []string) ([]string, error) {
		return e.dropViews(ctx, append(views, dropped.Name))
	})
}

func (e *Engine) showModels() *Result {
	var names []string
	for _, v := range e.runner.Objects().Models() {
		names = append(names, v.Declared())
	}
	return e.showNames(names)
}

func (e *Engine) modelStatement(name syntax.Name) (string, error) {
	objects := e.runner.Objects()
	if v := objects.Model(name.Text); v != nil {
		return v.Query, nil
	}
	return "", objects.NoModel(name.Text).At(name.Offset)
}

func (e *Engine) purgeModels(ctx context.Context) error { return e.defining.Do(ctx, e.models.Purge) }
