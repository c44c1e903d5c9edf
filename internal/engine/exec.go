package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/plan"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/span"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Request is a script of one or more statements.
type Request struct {
	SQL    string
	Params []duck.Param
	// Origin is recorded with any commit.
	Origin string
}

// Result is a statement's answer, and the commit that it saw or made.
type Result struct {
	// Table has no columns if the statement returns nothing.
	Table  *duck.Table
	Commit int64

	release func()
}

// Close frees the result.
func (r *Result) Close() {
	if r.Table.Close(); r.release != nil {
		r.release()
	}
}

// Exec runs statements in order, stops at the first that fails, and returns the last one's result.
// An error's position is in the whole script.
func (e *Engine) Exec(ctx context.Context, request Request) (result *Result, err error) {
	sources, err := syntax.Split(request.SQL)
	if err != nil {
		return nil, err
	}
	if len(sources) == 0 {
		return e.nothing(), nil
	}
	err = e.call(ctx, access.Read, func(ctx context.Context) error {
		for _, source := range sources {
			if result != nil {
				result.Close()
			}
			started := time.Now()
			if result, err = e.run(ctx, source.Text, request); err != nil {
				return fault.From(err).Shifted(source.Offset)
			}
			e.metrics.statementSeconds.Observe(time.Since(started).Seconds())
		}
		return nil
	})
	return result, err
}

func (e *Engine) run(ctx context.Context, text string, request Request) (*Result, error) {
	if result, err := e.runPlanned(ctx, text, request); result != nil || err != nil {
		return result, err
	}
	statement, err := e.parser.Parse(ctx, text)
	if err != nil {
		return nil, err
	}
	if err := e.authorize(ctx, statement); err != nil {
		return nil, err
	}
	if listed, reads := watchKind(statement); listed {
		return e.watched(ctx, text, reads, func(ctx context.Context) (*Result, error) { return e.dispatch(ctx, statement, text, request) })
	}
	return e.dispatch(ctx, statement, text, request)
}

func (e *Engine) watched(ctx context.Context, text string, reads bool, run func(context.Context) (*Result, error)) (result *Result, err error) {
	err = e.queries.watch(ctx, text, reads, func(ctx context.Context, _ *running) error {
		result, err = run(ctx)
		return err
	})
	return result, err
}

func (e *Engine) dispatch(ctx context.Context, statement syntax.Statement, text string, request Request) (*Result, error) {
	switch s := statement.(type) {
	case *syntax.Select:
		return e.query(ctx, text, s.Query, request.Params)
	case *syntax.Insert:
		return e.insert(ctx, s, request)
	case *syntax.Revert:
		return e.revert(ctx, s, request)
	case *syntax.Preview:
		return e.preview(ctx, s, request.Params)
	case *syntax.Update:
		return e.update(ctx, s, request)
	case *syntax.Delete:
		return e.delete(ctx, s, request)
	case *syntax.Retry:
		return e.retry(ctx, s, request)
	case *syntax.Purge:
		return e.purge(ctx, s)
	case *syntax.Alter:
		return redefine(ctx, e, e.alter, s)
	case *syntax.Undrop:
		return redefine(ctx, e, e.undrop, s)
	case *syntax.CreateStream:
		return e.done(e.createStream(ctx, s))
	case *syntax.CreateView:
		return e.done(e.createView(ctx, s, text))
	case *syntax.Drop:
		return redefine(ctx, e, e.drop, s)
	case *syntax.CreateModel:
		return e.done(e.createModel(ctx, s))
	case *syntax.DropModel:
		return redefine(ctx, e, e.dropModel, s)
	case *syntax.ShowModels:
		return e.showModels(), nil
	case *syntax.ShowCreateModel:
		return e.showStatement(e.modelStatement(s.Name))
	case *syntax.CreateAlert:
		return redefine(ctx, e, e.alerts.Create, s)
	case *syntax.DropAlert:
		return redefine(ctx, e, e.alerts.Drop, s)
	case *syntax.HandleIncident:
		return e.done(e.alerts.Handle(ctx, s, cmp.Or(access.CallerOf(ctx).Name, request.Origin)))
	case *syntax.ShowAlerts:
		return e.showNames(e.alerts.Names()), nil
	case *syntax.ShowCreateAlert:
		return e.showStatement(e.alerts.Statement(s.Name))
	case *syntax.CreateConnector:
		return redefine(ctx, e, e.connectors[s.Role].Create, s)
	case *syntax.PauseConnector:
		return redefine(ctx, e, e.connectors[s.Role].Pause, s)
	case *syntax.DropConnector:
		return redefine(ctx, e, e.connectors[s.Role].Drop, s)
	case *syntax.ShowConnectors:
		return e.showNames(e.connectors[s.Role].Names()), nil
	case *syntax.ShowCreateConnector:
		return e.showStatement(e.connectors[s.Role].Statement(s.Name))
	case *syntax.CreateToken:
		return e.createToken(ctx, s)
	case *syntax.DropToken:
		return redefine(ctx, e, e.keyring.Drop, s)
	case *syntax.ShowTokens:
		return e.showTokens(), nil
	case *syntax.Show:
		return e.show(s), nil
	case *syntax.ShowCreate:
		return e.showCreate(ctx, s)
	case *syntax.Describe:
		return e.describe(ctx, s)
	case *syntax.Explain:
		return e.explain(ctx, s, request.Params)
	case *syntax.ExplainView:
		return e.explainView(ctx, s)
	case *syntax.Verify:
		return e.verify(ctx, s)
	case *syntax.CancelQuery:
		return e.done(e.queries.cancel(s))
	case *syntax.Compact:
		return e.done(e.compact(ctx))
	default:
		return nil, fault.New(fault.Internal, "no way to run a %T", statement)
	}
}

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

func (e *Engine) compact(ctx context.Context) error {
	return errors.Join(e.expire(ctx, true), e.log.Compact(ctx), e.keeper.Compact(ctx), e.models.Checkpoint(ctx, e.defining), e.log.Catalog.Shrink(ctx))
}

func (e *Engine) done(err error) (*Result, error) {
	if err != nil {
		return nil, err
	}
	return e.nothing(), nil
}

func (e *Engine) nothing() *Result { return e.listing(nil, func(*batch.Batch) {}) }

// listing is a result whose rows are made here, not by a query.
func (e *Engine) listing(columns []schema.Column, fill func(*batch.Batch)) *Result {
	rows := batch.New(columns)
	fill(rows)
	return &Result{Table: duck.NewTable(columns, rows), Commit: e.log.Visible().Head.Commit}
}

var commitColumns = []schema.Column{number("commit"), number("rows")}

// committed is the result of a statement that commits. Commit 0 says that there was nothing to do.
func (e *Engine) committed(commit, rows int64) *Result {
	result := e.listing(commitColumns, func(b *batch.Batch) {
		if commit == 0 {
			b.Row().Null().Int(rows)
		} else {
			b.Row().Int(commit).Int(rows)
		}
	})
	result.Commit = cmp.Or(commit, result.Commit)
	return result
}

func text(name string) schema.Column { return schema.Column{Name: name, Type: schema.Of(schema.Text)} }
func number(name string) schema.Column {
	return schema.Column{Name: name, Type: schema.Of(schema.BigInt)}
}
func flag(name string) schema.Column {
	return schema.Column{Name: name, Type: schema.Of(schema.Boolean)}
}
func moment(name string) schema.Column {
	return schema.Column{Name: name, Type: schema.Of(schema.TimestampTZ)}
}
