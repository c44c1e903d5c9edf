package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/freshetdb/freshet/internal/batch"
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
	if v := objects.Model(s.Name.Text); v != nil {
		return e.showStatement(v.Query, nil)
	}
	if statement, found := e.attachedStatement(s.Name); found {
		return e.showStatement(statement, e.authorize(ctx, &syntax.ShowCreateConnector{}))
	}
	return nil, objects.NotFound("stream or view", s.Name.Text).At(s.Name.Offset)
}

// attachedStatement spells the definition of a model, an alert, a source or a sink: the first of those with the name.
func (e *Engine) attachedStatement(name syntax.Name) (string, bool) {
	for _, spell := range []func(syntax.Name) (string, error){
		e.modelStatement, e.alerts.Statement, e.connectors[syntax.AsSource].Statement, e.connectors[syntax.AsSink].Statement,
	} {
		if statement, err := spell(name); err == nil {
			return statement, true
		}
	}
	return "", false
}

func (e *Engine) showStatement(statement string, err error) (*Result, error) {
	if err != nil {
		return nil, err
	}
	return e.listing([]schema.Column{text("statement")}, func(rows *batch.Batch) { rows.Row().Text(statement) }), nil
}
