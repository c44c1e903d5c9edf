package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
	"github.com/freshetdb/freshet/internal/syntax"
	"github.com/freshetdb/freshet/internal/view"
)

// A query that reads many raw rows, and only to merge them, is planned as a view with no name. Spark fills its folds, which end with the reading.

// batchQuery is a query in that form.
type batchQuery struct {
	*View
	// columns has the names that the query gives, which need not be those in its text, nor distinct.
	columns []duck.Column
	// rows has, by stream, those that the query's bounds do not rule out.
	rows map[int64]span.Set
}

// batch returns a query as Spark would run it, or nil. It notes in the reading where the query runs.
func (b *binder) batch(template *plan.Template) *batchQuery {
	if !b.keeper.HasSpark() || template.Text == "" {
		return nil
	}
	q := &batchQuery{rows: map[int64]span.Set{}}
	why := b.survey(q, template.Inputs)
	if b.bound = 0; len(q.rows) == 0 {
		return nil
	}
	var bytes int64
	for id, rows := range q.rows {
		bytes += b.Snapshot.Stream(id).SegmentBytes(rows)
	}
	if why == "" {
		why = b.keeper.WhyNotSpark(b.ctx, bytes, func() string { return b.planBatch(q, template) })
	}
	if b.Place = b.keeper.Place(why); why != "" {
		return nil
	}
	return q
}

// survey finds the raw rows that some inputs read, and any reason among them to stay on this node.
func (b *binder) survey(q *batchQuery, inputs []plan.Input) (why string) {
	for _, input := range inputs {
		if b.bound++; b.bound > mostInputs {
			return "it has too many inputs"
		}
		if input.At != nil {
			why = "it reads the past"
		}
		switch name := input.Relation.Name; input.Relation.Kind {
		case plan.Stream:
			if stream := b.Snapshot.Stream(b.Objects.StreamID(name)); stream != nil {
				q.rows[stream.ID] = q.rows[stream.ID].Plus(stream.Prune(b.ctx, b.conn, view.LogBounds(input.Bounds), b.params))
			}
		case plan.ViewKind:
			if v := b.Objects.View(name); !v.Materialized {
				why = cmp.Or(b.survey(q, v.Plan.Through(input.Bounds)), why)
			} else if v.Plan.Rowwise {
				why = fmt.Sprintf("it reads %s, which keeps rows", name)
			}
		}
	}
	return why
}

func (b *binder) planBatch(q *batchQuery, template *plan.Template) (why string) {
	if len(b.params) > 0 {
		return "it has parameters"
	}
	names := asQueried{b.newDefiner(b.ctx, nil, nil)}
	names.objects = b.Objects
	parsed, err := b.parser.ParseQuery(b.ctx, template.Text)
	var planned *plan.View
	if err == nil {
		planned, err = b.planner.PortableView(b.ctx, plan.Body{Text: template.Text, Query: parsed, Catalog: names})
	}
	if err == nil {
		q.columns, err = b.Describe(b.ctx, template)
	}
	switch {
	case err != nil:
		return "it cannot be planned as a view: " + err.Error()
	case len(planned.Reasons) > 0:
		return planned.Reasons[0]
	case planned.Rowwise || len(planned.Folds) == 0:
		return "it does not aggregate or rank its rows"
	}
	q.View = &View{Plan: planned, Folds: map[*plan.Fold]*view.Fold{}, strict: true}
	scratch := b.keeper.ScratchOnSpark()
	b.Loans.Defer(scratch.Close)
	for _, fold := range planned.Folds {
		q.Folds[fold] = scratch.Open(b.Objects.definitionOf(fold))
		if in, exist := q.Folds[fold].Inputs(b.Snapshot); exist {
			why = cmp.Or(why, q.Folds[fold].Obstacle(in))
		}
	}
	return why
}

// narrowed hides from a fold the rows that cannot matter to the query.
func (q *batchQuery) narrowed(streams []*eventlog.Stream) []*eventlog.Stream {
	streams = slices.Clone(streams)
	for i, stream := range streams {
		if rows, surveyed := q.rows[stream.ID]; surveyed {
			pruned := *stream
			pruned.Hidden, streams[i] = span.Union(stream.IDs()).Minus(rows), &pruned
		}
	}
	return streams
}

func (b *binder) runBatch(q *batchQuery, use func(duck.Conn, string) error) error {
	b.batched = q
	inputs, err := b.inputs(q.Plan.Finish.Inputs, b.Snapshot.Head.Commit, q.View)
	if err != nil {
		return err
	}
	b.leaveFolds()
	values := make([]string, len(q.columns))
	for i, column := range q.columns {
		values[i] = fmt.Sprintf("#%d AS %s", i+1, schema.QuoteName(column.Name))
	}
	if err := use(b.conn, "SELECT "+strings.Join(values, ", ")+" FROM ("+q.Plan.Finish.SQL(inputs)+")"); err != nil {
		return fault.From(err).At(-1)
	}
	return nil
}

// spell gives a query that was rewritten a text, in case it goes to Spark.
func (r *Reading) spell(q *syntax.Query) string {
	if !r.keeper.HasSpark() {
		return ""
	}
	printed, err := syntax.Print(q)
	if err != nil {
		return ""
	}
	return printed.Fill(nil)
}

// BatchSteps returns how Spark would run a query, without running it, or nil if it runs on this node.
func (r *Reading) BatchSteps(ctx context.Context, template *plan.Template, params []duck.Param) (steps []plan.Step, err error) {
	err = r.bind(ctx, false, params, func(b *binder) error {
		q := b.batch(template)
		if q == nil {
			return nil
		}
		for _, stream := range b.Snapshot.Streams() {
			if rows, read := q.rows[stream.ID]; read {
				b.noteScan(stream, rows)
			}
		}
		steps = q.Plan.Steps
		return nil
	})
	return steps, err
}

// BuildPlaces says where each of a view's folds would be built, if there is a choice.
func (r *Reading) BuildPlaces(ctx context.Context, v *View) (places []string) {
	for _, planned := range v.Plan.Folds {
		if in, exist := v.Folds[planned].Inputs(r.Snapshot); exist && r.keeper.HasSpark() {
			places = append(places, v.Folds[planned].Place(ctx, in))
		}
	}
	return slices.Compact(places)
}
