// Package query binds a SELECT to the streams and views of one commit, and runs it.
package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
	"github.com/freshetdb/freshet/internal/view"
)

// View is a planned view or model.
type View struct {
	catalog.View
	Plan *plan.View
	// Folds holds the partials of each of Plan.Folds.
	Folds map[*plan.Fold]*view.Fold
	// Reasons says why a read goes back to raw rows, here or in a view that this one reads.
	Reasons []string
	// Broken says why a stored definition could not be planned. Plan is then nil.
	Broken error
	// Signature is set for a model.
	Signature *plan.Signature

	db        *duck.DB
	parsed    *syntax.Query
	usesClock bool
	// strict makes a row on which an expression fails fail the read, as it does in a query.
	strict bool
}

func (v *View) needsAllHistory() bool { return v.Materialized && v.Available == "" }

// Objects is what every name means. It is immutable: DDL makes another.
type Objects struct {
	streams map[string]*eventlog.Stream // for their definitions only
	tables  map[string]view.Table
	views   map[string]*View
	system  map[string][]schema.Column

	planned, untranslated templateCache
	// Since is the newest commit at the time when these became the current objects.
	Since int64
}

// View returns the view with a name in any letter case, or nil.
func (o *Objects) View(name string) *View {
	if v := o.derived(name); v != nil && !v.IsModel() {
		return v
	}
	return nil
}

// derived returns a view or a model, by its View's name.
func (o *Objects) derived(name string) *View { return o.views[schema.NameKey(name)] }

// Views lists the views by name.
func (o *Objects) Views() []*View { return slices.DeleteFunc(o.allDerived(), (*View).IsModel) }

func (o *Objects) allDerived() []*View {
	return slices.SortedFunc(maps.Values(o.views), func(a, b *View) int { return strings.Compare(a.Name, b.Name) })
}

// System returns the columns of each table of sys, which must not be changed.
func (o *Objects) System() map[string][]schema.Column { return o.system }

// StreamID returns the ID of the stream with a name in any letter case, or 0.
func (o *Objects) StreamID(name string) int64 {
	if stream := o.streams[schema.NameKey(name)]; stream != nil {
		return stream.ID
	}
	return 0
}

// Identify returns a name as it was declared, and "stream", "table", "view" or "model". The kind is empty if it means nothing.
func (o *Objects) Identify(name string) (declared, kind string) {
	if stream := o.streams[schema.NameKey(name)]; stream != nil {
		return stream.Name, stream.Kind()
	}
	if v := o.derived(name); v != nil {
		return v.Declared(), v.Kind()
	}
	return name, ""
}

func (o *Objects) table(name string) (view.Table, error) {
	table, planned := o.tables[schema.NameKey(name)]
	if !planned {
		return table, fault.New(fault.Internal, "table %s could not be planned; the server's log says why", name)
	}
	return table, nil
}

// Lookup implements plan.Catalog.
func (o *Objects) Lookup(schemaName, name string) (plan.Relation, error) {
	key := schema.NameKey(name)
	switch {
	case schema.NameKey(schemaName) == systemSchema:
		if table, ok := o.system[key]; ok {
			return plan.Relation{Schema: systemSchema, Name: key, Kind: plan.System, Columns: planColumns(table)}, nil
		}
		names := slices.Sorted(maps.Keys(o.system))
		return plan.Relation{}, fault.New(fault.NotFound, "there is no table sys.%s", name).
			WithHint("sys has %s", strings.Join(names, ", ")).Suggest(name, names)
	case schemaName == plan.ModelSchema:
		return o.lookupModel(name)
	case schemaName != "":
		return plan.Relation{}, fault.New(fault.NotFound, "there is no schema %q", schemaName).Suggest(schemaName, []string{systemSchema})
	case o.streams[key] != nil:
		return relationOf(o.streams[key]), nil
	case o.View(name) == nil:
		return plan.Relation{}, o.NotFound("stream or view", name)
	case o.views[key].Broken != nil:
		return plan.Relation{}, o.views[key].Broken
	default:
		return plan.Relation{Name: o.views[key].Name, Kind: plan.ViewKind, Columns: o.views[key].Plan.Columns}, nil
	}
}

// NotFound is the error for a name that means nothing, with the nearest that does.
func (o *Objects) NotFound(kind, name string) *fault.Error {
	var names []string
	for _, stream := range o.streams {
		names = append(names, stream.Name)
	}
	for _, v := range o.Views() {
		names = append(names, v.Name)
	}
	for table := range o.system {
		names = append(names, systemSchema+"."+table)
	}
	slices.Sort(names)
	return fault.New(fault.NotFound, "there is no %s %q", kind, name).Suggest(name, names)
}

func relationOf(stream *eventlog.Stream) plan.Relation {
	relation := plan.Relation{Name: stream.Name, Kind: plan.Stream, Columns: planColumns(slices.Concat(stream.Columns, schema.Hidden))}
	if stream.IsTable() {
		relation.Kind = plan.Table
	}
	return relation
}

func planColumns(columns []schema.Column) []plan.Column {
	planned := make([]plan.Column, len(columns))
	for i, column := range columns {
		planned[i] = plan.Column{Name: column.Name, Type: column.Type.String(), Hidden: schema.Find(schema.Hidden, column.Name) >= 0}
	}
	return planned
}

// Dependents lists the views and models that read an object, directly or through others.
func (o *Objects) Dependents(name string) []*View {
	var found []*View
	for next := []string{name}; len(next) > 0; next = next[1:] {
		for _, v := range o.allDerived() {
			if v.reads(next[0]) && !slices.Contains(found, v) {
				found, next = append(found, v), append(next, v.Name)
			}
		}
	}
	return found
}

func (v *View) reads(name string) bool {
	return v.Plan != nil && slices.ContainsFunc(v.Plan.Reads, func(r plan.Relation) bool {
		return r.Kind != plan.System && schema.NameKey(r.Name) == schema.NameKey(name)
	})
}

// Status adds up the state of a view's folds.
func (v *View) Status(snapshot *eventlog.Snapshot) view.Status {
	status := view.Status{Trouble: v.Broken}
	for _, fold := range v.Folds {
		if in, exist := fold.Inputs(snapshot); exist {
			fold.AddStatus(&status, in)
		}
	}
	status.Trouble = cmp.Or(status.Trouble, v.Whole(snapshot))
	return status
}

// Whole fails if the view needs rows that have expired.
func (v *View) Whole(snapshot *eventlog.Snapshot) error {
	if v.Plan == nil || !v.needsAllHistory() {
		return nil
	}
	for _, input := range v.Plan.Finish.Inputs {
		if fold := v.Folds[input.Fold]; fold != nil {
			if in, exist := fold.Inputs(snapshot); exist && fold.Whole(in) != nil {
				return fold.Whole(in)
			}
		} else if stream := snapshot.Find(input.Relation.Name); input.Relation.Kind == plan.Stream && stream != nil && stream.Expired > 0 {
			err := v.db.With(false, func(conn duck.Conn) error {
				if stream.LacksRows(context.Background(), conn, view.LogBounds(input.Bounds), nil) {
					return view.Expired(stream.Name)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// Strategy is "incremental" when no part of a read goes back to raw rows, and else "recompute".
func (v *View) Strategy() string {
	if v.Plan == nil || len(v.Reasons) > 0 {
		return "recompute"
	}
	return "incremental"
}
