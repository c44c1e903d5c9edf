package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Request is a script of one or more statements.
type Request struct {
	SQL    string
	Params []duck.Param
	// Origin is recorded with any commit.
	Origin string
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
	release, err := e.roomToPlan(ctx, text)
	if err != nil {
		return nil, err
	}
	defer release()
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

func (e *Engine) compact(ctx context.Context) error {
	return errors.Join(e.expire(ctx, true), e.log.Compact(ctx), e.keeper.Compact(ctx), e.models.Checkpoint(ctx, e.defining), e.log.Catalog.Shrink(ctx))
}
