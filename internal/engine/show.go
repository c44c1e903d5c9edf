package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

func (e *Engine) show(s *syntax.Show) *Result {
	if s.Kind == syntax.KindSystemTable {
		return e.showNames(slices.Sorted(maps.Keys(e.runner.Objects().System())))
	}
	return e.listing([]schema.Column{text("name")}, func(rows *batch.Batch) {
		for _, stream := range e.log.Snapshot().Streams() {
			if s.Kind == syntax.KindAny || kindNames[s.Kind] == stream.Kind() {
				rows.Row().Text(stream.Name)
			}
		}
		for _, v := range e.runner.Objects().Views() {
			if s.Kind == syntax.KindAny || s.Kind == syntax.KindView || s.Kind == syntax.KindMaterializedView && v.Materialized {
				rows.Row().Text(v.Name)
			}
		}
	})
}

func (e *Engine) showNames(names []string) *Result {
	return e.listing([]schema.Column{text("name")}, func(rows *batch.Batch) {
		for _, name := range names {
			rows.Row().Text(name)
		}
	})
}

func (e *Engine) showCreate(ctx context.Context, s *syntax.ShowCreate) (*Result, error) {
	objects := e.runner.Objects()
	if v := objects.View(s.Name.Text); v != nil {
		return e.showStatement(formatCreateView(v.View), nil)
	}
	if stream := e.log.Snapshot().Find(s.Name.Text); stream != nil {
		return e.showStatement(syntax.FormatCreateStream(stream.Name, stream.Columns, stream.Key, optionsOf(&stream.Definition)), nil)
	}
	for _, spell := range []func(syntax.Name) (string, error){
		e.alerts.Statement, e.connectors[syntax.AsSource].Statement, e.connectors[syntax.AsSink].Statement,
	} {
		if statement, err := spell(s.Name); err == nil {
			return e.showStatement(statement, e.authorize(ctx, &syntax.ShowCreateConnector{}))
		}
	}
	return nil, objects.NotFound("stream or view", s.Name.Text).At(s.Name.Offset)
}

func (e *Engine) showStatement(statement string, err error) (*Result, error) {
	if err != nil {
		return nil, err
	}
	return e.listing([]schema.Column{text("statement")}, func(rows *batch.Batch) { rows.Row().Text(statement) }), nil
}

func (e *Engine) describe(ctx context.Context, s *syntax.Describe) (*Result, error) {
	reading := e.read(ctx)
	defer reading.Close()
	listed := []schema.Column{text("name"), text("type"), flag("nullable")}
	if s.Query != nil {
		template, err := reading.Plan("", s.Query)
		if err != nil {
			return nil, err
		}
		columns, err := reading.Describe(ctx, template)
		if err != nil {
			return nil, err
		}
		return e.listing(listed, func(rows *batch.Batch) {
			for _, column := range columns {
				rows.Row().Text(column.Name).Text(column.Type).Bool(true)
			}
		}), nil
	}
	relation, err := reading.Objects.Lookup("", s.Name.Text)
	if err != nil {
		return nil, fault.From(err).At(s.Name.Offset)
	}
	stream := reading.Snapshot.Find(s.Name.Text)
	return e.listing(listed, func(rows *batch.Batch) {
		for i, column := range relation.Columns {
			if !column.Hidden {
				rows.Row().Text(column.Name).Text(column.Type).Bool(stream == nil || !stream.Columns[i].NotNull)
			}
		}
	}), nil
}

var stepColumns = []schema.Column{text("step"), text("detail")}

func (e *Engine) explainView(s *syntax.ExplainView) (*Result, error) {
	objects := e.runner.Objects()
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
	}), nil
}

// explain says what a query reads, then gives DuckDB's plan.
func (e *Engine) explain(ctx context.Context, s *syntax.Explain, params []duck.Param) (*Result, error) {
	reading := e.read(ctx)
	defer reading.Close()
	template, err := reading.Plan("", s.Query)
	if err != nil {
		return nil, err
	}
	if _, err := reading.Describe(ctx, template); err != nil && len(params) == 0 {
		return nil, err
	}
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
	if err != nil {
		return nil, err
	}
	return e.listing(stepColumns, func(rows *batch.Batch) {
		for _, read := range reading.Reads {
			rows.Row().Text("read").Text(read)
		}
		for line := range strings.Lines(physical) {
			rows.Row().Text("plan").Text(strings.TrimRight(line, "\n"))
		}
	}), nil
}
