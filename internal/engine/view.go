package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"sync"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/syntax"
)

// createView builds without a lock, so that writes and other DDL go on, and then checks again that it may publish.
func (e *Engine) createView(ctx context.Context, s *syntax.CreateView, statement string) error {
	if err := cmp.Or(checkName(s.Name.Text), checkViewOptions(s)); err != nil {
		return err
	}
	var basis, built *query.Objects
	var history string
	var building *cluster.Hold
	err := e.defining.Do(ctx, func(ctx context.Context) (err error) {
		basis, history = e.runner.Objects(), e.historyOf(s)
		if built, err = e.planView(ctx, s, statement, history); built != nil {
			if building, err = e.node.Acquire(ctx, buildingPrefix+rand.Text()); err != nil {
				e.runner.Abandon(built)
			}
		}
		return err
	})
	if built == nil || err != nil {
		return err
	}
	defer building.Release()
	ctx, cancel := building.Guard(ctx)
	defer cancel()
	abandon := sync.OnceFunc(func() {
		if built != nil {
			e.runner.Abandon(built)
		}
	})
	defer abandon()
	if err := e.runner.Build(ctx, built.View(s.Name.Text)); err != nil {
		return err
	}
	return e.define(ctx, func(ctx context.Context) (err error) {
		defer abandon() // only after any successor has opened the same folds
		objects := built
		if e.runner.Objects() == basis {
			built = nil
		} else if objects, err = e.planView(ctx, s, statement, history); objects == nil {
			return err
		}
		change := &catalog.Change{Contents: catalog.Contents{Views: []catalog.View{objects.View(s.Name.Text).View}}}
		if err := e.log.Catalog.Apply(ctx, change); err != nil {
			e.runner.Abandon(objects)
			return err
		}
		e.publish(objects)
		return nil
	})
}

func checkViewOptions(s *syntax.CreateView) error {
	for _, option := range s.Options {
		switch {
		case option.Name != "history" || !s.Materialized:
			return fault.New(fault.Invalid, "a %s has no option %q", viewKind(s.Materialized), option.Name).
				WithHint("a materialized view takes history = 'available'").At(option.Offset)
		case !strings.EqualFold(option.Value, "available") && !strings.EqualFold(option.Value, "all"):
			return fault.New(fault.Invalid, "history is 'all' or 'available', not %q", option.Value).At(option.Offset)
		}
	}
	return nil
}

// historyOf names the history of a view that settles for what is available. A replacement keeps the name, and
// so what expired rows gave to any fold that it has in common with the old view.
func (e *Engine) historyOf(s *syntax.CreateView) string {
	if len(s.Options) == 0 || !strings.EqualFold(s.Options[0].Value, "available") {
		return ""
	}
	if old := e.runner.Objects().View(s.Name.Text); old != nil && old.Available != "" {
		return old.Available
	}
	return rand.Text()
}

// planView returns the objects as they will be, or nil if there is nothing to do.
func (e *Engine) planView(ctx context.Context, s *syntax.CreateView, statement, history string) (*query.Objects, error) {
	definition := catalog.View{Name: s.Name.Text, Materialized: s.Materialized, Query: s.Text, ViewTerms: catalog.ViewTerms{Available: history}}
	old := e.runner.Objects().View(s.Name.Text)
	switch kind := kindOf(e.runner.Objects(), s.Name.Text); {
	case kind == "":
	case kind != viewKind(s.Materialized):
		return nil, taken(kind, s.Name)
	case s.IfNotExists, s.OrReplace && old.Query == s.Text && old.Available == history && old.Broken == nil:
		return nil, nil
	case !s.OrReplace:
		return nil, taken(kind, s.Name).WithHint("CREATE OR REPLACE changes it")
	default:
		definition.Name = old.Name
	}
	objects, err := e.runner.With(ctx, definition)
	if err != nil {
		return nil, fault.From(err).Shifted(len(statement) - len(s.Text))
	}
	return objects, nil
}

func formatCreateView(v catalog.View) string {
	options := ""
	if v.Available != "" {
		options = " WITH (history = 'available')"
	}
	return "CREATE " + strings.ToUpper(viewKind(v.Materialized)) + " " + syntax.FormatName(v.Name) + options + " AS " + v.Query
}
