package engine

import (
	"context"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

var describedColumns = []schema.Column{text("name"), text("type"), flag("nullable")}

func (e *Engine) describe(ctx context.Context, s *syntax.Describe) (*Result, error) {
	reading := e.read(ctx)
	defer reading.Close()
	if s.Query != nil {
		return e.describeQuery(ctx, reading, s.Query)
	}
	if kindOf(reading.Objects, s.Name.Text) == "" {
		if definition, found := e.attachedStatement(s.Name); found {
			result, err := e.describeAttached(ctx, reading, definition)
			if err != nil { // its position is in the definition
				return nil, fault.From(err).At(s.Name.Offset)
			}
			return result, nil
		}
	}
	return e.describeRelation(reading, s.Name)
}

// describeAttached lists the columns of the rows that a source writes, or that a sink, an alert or a model reads.
func (e *Engine) describeAttached(ctx context.Context, reading *query.Reading, definition string) (*Result, error) {
	statement, err := e.parser.Parse(ctx, definition)
	if err != nil {
		return nil, err
	}
	var selected string
	switch s := statement.(type) {
	case *syntax.CreateModel:
		return e.describeRelation(reading, s.Stream)
	case *syntax.CreateAlert:
		selected = s.Text
	case *syntax.CreateConnector:
		if selected = s.Query; selected == "" {
			return e.describeRelation(reading, s.Object)
		}
	default:
		return nil, fault.New(fault.Internal, "no way to describe a %T", statement)
	}
	parsed, err := e.parser.ParseQuery(ctx, selected)
	if err != nil {
		return nil, err
	}
	return e.describeQuery(ctx, reading, parsed)
}

func (e *Engine) describeQuery(ctx context.Context, reading *query.Reading, q *syntax.Query) (*Result, error) {
	template, err := reading.Plan("", q)
	if err != nil {
		return nil, err
	}
	columns, err := reading.Describe(ctx, template)
	if err != nil {
		return nil, err
	}
	return e.listing(describedColumns, func(rows *batch.Batch) {
		for _, column := range columns {
			rows.Row().Text(column.Name).Text(column.Type).Bool(true)
		}
	}), nil
}

func (e *Engine) describeRelation(reading *query.Reading, name syntax.Name) (*Result, error) {
	relation, err := reading.Objects.Lookup("", name.Text)
	if err != nil {
		return nil, fault.From(err).At(name.Offset)
	}
	stream := reading.Snapshot.Find(name.Text)
	return e.listing(describedColumns, func(rows *batch.Batch) {
		for i, column := range relation.Columns {
			if !column.Hidden {
				rows.Row().Text(column.Name).Text(column.Type).Bool(stream == nil || !stream.Columns[i].NotNull)
			}
		}
	}), nil
}
