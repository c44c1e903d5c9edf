package engine

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// dependencies is sys.dependencies, which has a row for each way that rows take from one object to another.
func (e *Engine) dependencies() query.SystemTable {
	return query.SystemTable{
		Name:    "dependencies",
		Columns: []schema.Column{text("upstream"), text("upstream_kind"), text("downstream"), text("downstream_kind")},
		List: func(_ context.Context, rows *batch.Batch) error {
			edges := e.edges()
			slices.SortFunc(edges, slices.Compare)
			for _, edge := range slices.CompactFunc(edges, slices.Equal) {
				rows.Row().Text(edge[0]).Text(edge[1]).Text(edge[2]).Text(edge[3])
			}
			return nil
		},
	}
}

func (e *Engine) edges() (edges [][]string) {
	objects := e.runner.Objects()
	reads := func(reader, kind string, names ...string) {
		for _, name := range names {
			if name, its := objects.Identify(name); its != "" {
				edges = append(edges, []string{name, its, reader, kind})
			}
		}
	}
	for source, targets := range e.connectors[syntax.AsSource].Uses() {
		for _, target := range targets {
			if name, kind := objects.Identify(target); kind != "" {
				edges = append(edges, []string{source, "source", name, kind})
			}
		}
	}
	for _, v := range append(objects.Views(), objects.Models()...) {
		if v.Plan == nil {
			continue
		}
		for _, read := range v.Plan.Reads {
			if read.Kind != plan.System {
				reads(v.Declared(), v.Kind(), read.Name)
			}
		}
	}
	for sink, names := range e.connectors[syntax.AsSink].Uses() {
		reads(sink, "sink", names...)
	}
	for alert, names := range e.alerts.Reads() {
		reads(alert, "alert", names...)
	}
	return edges
}
