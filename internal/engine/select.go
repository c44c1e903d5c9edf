package engine

import (
	"context"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/span"
	"github.com/freshetdb/freshet/internal/syntax"
)

// read starts a reading for a caller's query.
func (e *Engine) read(ctx context.Context) *query.Reading {
	reading := e.runner.Begin()
	e.postgres.Offer(ctx, reading)
	return reading
}

// runPlanned answers a query that was planned before, or returns nothing.
func (e *Engine) runPlanned(ctx context.Context, text string, request Request) (*Result, error) {
	reading := e.read(ctx)
	defer reading.Close()
	if template := reading.Planned(text); template != nil {
		return e.watched(ctx, text, true, func(ctx context.Context) (*Result, error) { return e.answer(ctx, reading, template, request.Params) })
	}
	return nil, nil
}

func (e *Engine) query(ctx context.Context, text string, q *syntax.Query, params []duck.Param) (*Result, error) {
	reading := e.read(ctx)
	defer reading.Close()
	template, err := reading.Plan(text, q)
	if err != nil {
		return nil, err
	}
	return e.answer(ctx, reading, template, params)
}

func (e *Engine) answer(ctx context.Context, reading *query.Reading, template *plan.Template, params []duck.Param) (*Result, error) {
	ctx, release := e.results.Claim(ctx)
	table, err := reading.Answer(ctx, template, params, e.resultBytes)
	if err != nil {
		release()
		return nil, err
	}
	return &Result{Table: table, Commit: reading.Snapshot.Head.Commit, release: release}, nil
}

// each runs a query of any size, and passes on its rows a few at a time, in types that can be spelled.
func (e *Engine) each(ctx context.Context, q *syntax.Query, params []duck.Param, use func(*duck.Table) error) error {
	reading := e.read(ctx)
	defer reading.Close()
	template, err := reading.Plan("", q)
	if err != nil {
		return err
	}
	return reading.Each(ctx, template, params, false, use)
}

// numbers gathers the first column of a query's rows.
func (e *Engine) numbers(ctx context.Context, q *syntax.Query, params []duck.Param) (span.Set, error) {
	var found []span.Range
	err := e.each(ctx, q, params, func(table *duck.Table) error {
		for row := range table.Rows() {
			found = span.Append(found, span.One(row.Value(0).Int()))
		}
		return nil
	})
	return span.Union(found...), err
}
