package query

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/view"
)

// Callers serialize the functions of this file that publish or derive Objects.

// Recover plans the stored views. One that cannot be planned stays, broken, rather than keep the database shut.
func (r *Runner) Recover(ctx context.Context, definitions []catalog.View) {
	d := r.newDefiner(ctx, nil, definitions)
	for _, definition := range definitions {
		d.define(schema.NameKey(definition.Name))
	}
	r.Publish(r.openFolds(d.objects))
}

// Follow publishes the objects as they are after a change, which the log has had. A whole one has every view.
func (r *Runner) Follow(change *catalog.Change, whole bool) {
	if whole {
		r.Recover(context.Background(), change.Views)
		return
	}
	old := r.Objects()
	var changed []string
	for _, stream := range change.Streams {
		changed = append(changed, stream.Name)
	}
	for _, v := range change.Views {
		changed = append(changed, v.Name)
	}
	var definitions []catalog.View
	for _, name := range changed {
		for _, dependent := range old.Dependents(name) {
			if !slices.Contains(change.DropViews, dependent.Name) {
				definitions = append(definitions, dependent.View)
			}
		}
	}
	definitions = append(definitions, change.Views...)
	d := r.newDefiner(context.Background(), old.views, definitions)
	for _, name := range change.DropViews {
		delete(d.objects.views, schema.NameKey(name))
	}
	for _, definition := range definitions {
		d.define(schema.NameKey(definition.Name))
	}
	r.Publish(r.openFolds(d.objects))
}

// Without returns the objects less some views, and with the streams that the log has now.
func (r *Runner) Without(views []string) *Objects {
	d := r.newDefiner(context.Background(), r.Objects().views, nil)
	for _, name := range views {
		delete(d.objects.views, schema.NameKey(name))
	}
	return r.openFolds(d.objects)
}

// With returns the objects with a view added or replaced, and those that read it planned again.
// Positions in its error are in the definition's query.
func (r *Runner) With(ctx context.Context, definition catalog.View) (*Objects, error) {
	definitions := []catalog.View{definition}
	for _, dependent := range r.Objects().Dependents(definition.Name) {
		definitions = append(definitions, dependent.View)
	}
	d := r.newDefiner(ctx, r.Objects().views, definitions)
	for i, each := range definitions {
		d.define(schema.NameKey(each.Name))
		switch err := d.objects.derived(each.Name).Broken; {
		case err != nil && i == 0:
			return nil, err
		case err != nil:
			return nil, fault.New(fault.Conflict, "view %s reads %s and would break: %v", each.Name, d.objects.derived(definition.Name).Label(), err)
		}
	}
	return r.openWhole(d.objects, definitions)
}

// Altered returns the objects as they will be when a stream or table has another definition. It refuses
// one that would break a view, take a column from it, or cost it what expired rows contributed.
func (r *Runner) Altered(ctx context.Context, stream *eventlog.Stream) (*Objects, error) {
	dependents := r.Objects().Dependents(stream.Name)
	var definitions []catalog.View
	for _, dependent := range dependents {
		definitions = append(definitions, dependent.View)
	}
	d := r.newDefiner(ctx, r.Objects().views, definitions)
	d.objects.streams[schema.NameKey(stream.Name)] = stream.Declared()
	for _, old := range dependents {
		d.define(schema.NameKey(old.Name))
		v := d.objects.derived(old.Name)
		if v.Broken == nil && !slices.EqualFunc(v.Plan.Columns, old.Plan.Columns, func(a, b plan.Column) bool { return a.Name == b.Name }) {
			v.Broken = errors.New("its columns would change")
		}
		if v.Broken != nil {
			return nil, fault.New(fault.Conflict, "%s %s reads %s and would break: %v", old.Kind(), old.Declared(), stream.Name, v.Broken).
				WithHint("replace or drop the %s first", old.Kind())
		}
	}
	return r.openWhole(d.objects, definitions)
}

// openWhole is openFolds, but refuses to make a view need expired rows, or lose what those contributed.
func (r *Runner) openWhole(objects *Objects, changed []catalog.View) (*Objects, error) {
	objects, snapshot := r.openFolds(objects), r.log.Snapshot()
	for _, definition := range changed {
		old := r.Objects().derived(definition.Name)
		if err := objects.derived(definition.Name).Whole(snapshot); err != nil && (old == nil || old.Query != definition.Query || old.Whole(snapshot) == nil) {
			r.Abandon(objects)
			return nil, fmt.Errorf("view %s: %w", definition.Name, err)
		}
	}
	return objects, nil
}

// Publish makes objects the current ones.
func (r *Runner) Publish(objects *Objects) {
	objects.Since = r.log.Snapshot().Head.Commit
	r.Abandon(r.objects.Swap(objects))
}

// Abandon lets go of objects that are not, or are no longer, the current ones.
func (r *Runner) Abandon(objects *Objects) {
	for _, v := range objects.views {
		for _, fold := range v.Folds {
			r.keeper.Release(fold)
		}
	}
	for _, table := range objects.tables {
		r.keeper.Release(table.Fold)
	}
}

// Build folds all history for a view that is not published yet. It shows in sys.views meanwhile.
func (r *Runner) Build(ctx context.Context, v *View) error {
	r.building.Store(v, nil)
	defer r.building.Delete(v)
	for _, fold := range v.Folds {
		if err := fold.Build(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) openFolds(objects *Objects) *Objects {
	objects.tables = map[string]view.Table{}
	for key, stream := range objects.streams {
		if !stream.IsTable() {
			continue
		}
		if latest, err := r.planTable(key, stream); err != nil {
			r.log.Logger.Error("cannot plan a table", "table", stream.Name, "error", err)
		} else {
			objects.tables[key] = r.keeper.OpenTable(latest, stream.ID)
		}
	}
	for key, shared := range objects.views {
		if shared.Plan == nil {
			continue
		}
		v := *shared
		v.Folds, objects.views[key] = map[*plan.Fold]*view.Fold{}, &v
		for _, fold := range v.Plan.Folds {
			definition := objects.definitionOf(fold)
			definition.Available = v.Available
			v.Folds[fold] = r.keeper.Open(definition)
		}
	}
	return objects
}

func (o *Objects) definitionOf(fold *plan.Fold) view.Definition {
	definition := view.Definition{Plan: fold}
	for _, name := range fold.Streams {
		definition.Streams = append(definition.Streams, o.StreamID(name))
	}
	for _, name := range fold.Tables {
		definition.Tables = append(definition.Tables, o.tables[schema.NameKey(name)])
	}
	return definition
}

// planTable keeps the plan of a table that has not changed.
func (r *Runner) planTable(key string, table *eventlog.Stream) (*plan.Latest, error) {
	old := r.Objects()
	if known, planned := old.tables[key]; planned && old.streams[key].ID == table.ID && slices.Equal(relationOf(old.streams[key]).Columns, relationOf(table).Columns) {
		return known.Latest, nil
	}
	return r.planner.Table(context.Background(), relationOf(table), table.Key)
}
