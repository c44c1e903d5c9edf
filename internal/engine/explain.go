package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

var stepColumns = []schema.Column{text("step"), text("detail")}

func (e *Engine) explainView(ctx context.Context, s *syntax.ExplainView) (*Result, error) {
	reading := e.runner.Begin()
	defer reading.Close()
	objects := reading.Objects
	v := objects.View(s.Name.Text)
	switch {
	case v == nil:
		return nil, objects.NotFound(kindView, s.Name.Text).At(s.Name.Offset)
	case v.Broken != nil:
		return nil, fault.From(v.Broken).At(-1)
	}
	return e.listing(stepColumns, func(rows *batch.Batch) {
		rows.Row().Text("strategy").Text(v.Strategy())
		for _, step := range v.Plan.Steps {
			rows.Row().Text(step.Step).Text(step.Detail)
		}
		for _, reason := range v.Reasons {
			if !slices.ContainsFunc(v.Plan.Steps, func(step plan.Step) bool { return strings.Contains(step.Detail, reason) }) {
				rows.Row().Text("recompute").Text(reason)
			}
		}
		for _, place := range reading.BuildPlaces(ctx, v) {
			rows.Row().Text("build").Text(place)
		}
	}), nil
}

// explain says where a query runs and what it reads, then gives its steps on Spark or else DuckDB's plan.
func (e *Engine) explain(ctx context.Context, s *syntax.Explain, params []duck.Param) (*Result, error) {
	reading := e.read(ctx)
	defer reading.Close()
	template, err := reading.PlanOnce(s.Text, s.Query)
	if err != nil {
		return nil, err
	}
	if _, err := reading.Describe(ctx, template); err != nil && len(params) == 0 {
		return nil, err
	}
	steps, err := reading.BatchSteps(ctx, template, params)
	if steps == nil && err == nil {
		template.Text = "" // so that it cannot go to Spark after all
		steps, err = physicalSteps(ctx, reading, template, params)
	}
	if err != nil {
		return nil, err
	}
	return e.listing(stepColumns, func(rows *batch.Batch) {
		if reading.Place != "" {
			rows.Row().Text("run").Text(reading.Place)
		}
		for _, read := range reading.Reads {
			rows.Row().Text("read").Text(read)
		}
		for _, step := range steps {
			rows.Row().Text(step.Step).Text(step.Detail)
		}
	}), nil
}

func physicalSteps(ctx context.Context, reading *query.Reading, template *plan.Template, params []duck.Param) (steps []plan.Step, err error) {
	var physical string
	err = reading.Run(ctx, template, params, func(conn duck.Conn, sql string) error {
		table, err := conn.Query(ctx, "EXPLAIN "+sql, params...)
		if err != nil {
			return fault.From(err).At(-1)
		}
		defer table.Close()
		for row := range table.Rows() {
			physical += row.Value(1).String()
		}
		return nil
	})
	for line := range strings.Lines(physical) {
		steps = append(steps, plan.Step{Step: "plan", Detail: strings.TrimRight(line, "\n")})
	}
	return steps, err
}
