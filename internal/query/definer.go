package query

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
)

// definer plans views in the order that they need each other.
type definer struct {
	*Runner
	ctx      context.Context
	objects  *Objects
	pending  map[string]catalog.View
	planning []string
}

func (r *Runner) newDefiner(ctx context.Context, views map[string]*View, pending []catalog.View) *definer {
	d := &definer{Runner: r, ctx: ctx, pending: map[string]catalog.View{}}
	d.objects = &Objects{system: r.systemColumns, streams: map[string]*eventlog.Stream{}, views: map[string]*View{}}
	maps.Copy(d.objects.views, views)
	for _, stream := range r.log.Snapshot().Streams() {
		d.objects.streams[schema.NameKey(stream.Name)] = stream.Declared()
	}
	for _, definition := range pending {
		d.pending[schema.NameKey(definition.Name)] = definition
	}
	return d
}

// Lookup implements plan.Catalog.
func (d *definer) Lookup(schemaName, name string) (plan.Relation, error) {
	if key := schema.NameKey(name); schemaName == "" {
		if slices.Contains(d.planning, key) {
			return plan.Relation{}, fault.New(fault.Invalid, "view %s would read itself", name)
		}
		d.define(key)
	} else if schemaName == plan.ModelSchema {
		d.define(schema.NameKey(ModelName(name)))
	}
	return d.objects.Lookup(schemaName, name)
}

func (d *definer) define(key string) {
	definition, isPending := d.pending[key]
	if !isPending {
		return
	}
	delete(d.pending, key)
	d.planning = append(d.planning, key)
	v := &View{View: definition, db: d.log.DB}
	v.Plan, v.Broken = d.plan(v)
	d.planning, d.objects.views[key] = d.planning[:len(d.planning)-1], v
	if v.Broken != nil {
		v.Plan = nil
		return
	}
	v.Reasons, v.usesClock = slices.Clone(v.Plan.Reasons), d.objects.useClock(v.Plan.Finish)
	for _, input := range v.Plan.Finish.Inputs {
		read := input.Relation
		switch inner := d.objects.View(read.Name); {
		case read.Kind != plan.ViewKind:
		case len(inner.Reasons) > 0:
			v.Reasons = append(v.Reasons, fmt.Sprintf("it reads %s, which is recomputed", read.Name))
		case inner.Plan.Rowwise:
			v.Reasons = append(v.Reasons, fmt.Sprintf("it reads all of %s, which grows with history", read.Name))
		}
	}
}

// plan also notes, in a new definition, the columns that it sees.
func (d *definer) plan(v *View) (planned *plan.View, err error) {
	if v.IsModel() {
		return d.planModel(v)
	}
	if v.parsed, err = d.parser.ParseQuery(d.ctx, v.Query); err != nil {
		return nil, err
	}
	if v.Sees == nil {
		v.Sees = map[int64][]string{}
	}
	if v.Materialized {
		return d.planner.PortableView(d.ctx, plan.Body{Text: v.Query, Query: v.parsed, Catalog: asCreated{d, v.Sees}})
	}
	return d.planner.PlainView(d.ctx, v.parsed, asCreated{d, v.Sees})
}

// asCreated shows a view only the columns that were there when it was created, so that its * stays what it was.
type asCreated struct {
	*definer
	sees map[int64][]string
}

// Lookup implements plan.Catalog.
func (c asCreated) Lookup(schemaName, name string) (plan.Relation, error) {
	relation, err := c.definer.Lookup(schemaName, name)
	if inner := c.objects.View(name); relation.Kind == plan.ViewKind && (!inner.Materialized || inner.Plan.Rowwise && inner.Available == "") {
		relation.Body = &plan.Body{Text: inner.Query, Query: inner.parsed, Catalog: asCreated{c.definer, inner.Sees}, Materialized: inner.Materialized}
	}
	if err != nil || relation.Kind != plan.Stream && relation.Kind != plan.Table {
		return relation, err
	}
	stream := c.objects.streams[schema.NameKey(name)]
	if c.sees[stream.ID] == nil {
		c.sees[stream.ID] = schema.Names(stream.Columns)
	}
	relation.Columns = slices.DeleteFunc(relation.Columns, func(column plan.Column) bool {
		return !column.Hidden && !slices.Contains(c.sees[stream.ID], column.Name)
	})
	return relation, nil
}
