package pgwire

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/syntax"
)

// commandAction is that of a statement that concerns the connection.
func (s *session) commandAction(text string, command syntax.Command) (*action, error) {
	switch c := command.(type) {
	case *syntax.Set:
		return doing(syntax.Verb(text), func() error { return s.set(c) }), nil
	case *syntax.ShowSetting:
		return s.showAction(text, c.Name), nil
	case *syntax.Begin:
		return doing(strings.Replace(syntax.Verb(text), "START", "START TRANSACTION", 1), func() error { return s.begin(c.Modes) }), nil
	case *syntax.SetModes:
		return doing("SET", func() error { return s.setModes(c.Modes, c.Session) }), nil
	case *syntax.End:
		return &action{recovers: true, start: func(context.Context, []duck.Param) (outcome, error) { return s.endTransaction(c) }}, nil
	case *syntax.Savepoint:
		a := doing(c.Verb, func() error { return s.savepoint(c) })
		a.recovers = c.Verb == "ROLLBACK"
		return a, nil
	case *syntax.Discard:
		return doing("DISCARD "+c.What, func() error { return s.discard(c.What) }), nil
	case *syntax.Unlisten:
		return doing("UNLISTEN", func() error { return nil }), nil
	case *syntax.Prepare:
		return &action{verb: "PREPARE", start: func(ctx context.Context, _ []duck.Param) (outcome, error) { return outcome{}, s.prepare(ctx, c) }}, nil
	case *syntax.Execute:
		return s.executeAction(c), nil
	case *syntax.Deallocate:
		return doing(withAll("DEALLOCATE", c.Name), func() error { return s.deallocate(c.Name) }), nil
	case *syntax.Declare:
		return s.declareAction(c)
	case *syntax.Fetch:
		return s.fetchAction(c)
	case *syntax.CloseCursor:
		return doing(withAll("CLOSE CURSOR", c.Name), func() error { return s.closeCursor(c.Name) }), nil
	case *syntax.CopyIn:
		return s.copyInAction(c)
	case *syntax.CopyOut:
		return s.copyOutAction(c)
	case *syntax.Subscribe:
		return s.subscribeAction(c)
	default:
		return nil, fault.New(fault.Internal, "no way to run a %T", command)
	}
}

// doing is the action of a statement that is quick and has no rows.
func doing(verb string, do func() error) *action {
	return &action{verb: verb, start: func(context.Context, []duck.Param) (outcome, error) { return outcome{}, do() }}
}

func withAll(verb, name string) string {
	if name == syntax.All {
		return verb + " ALL"
	}
	return verb
}

// routeInner finds the action of a query or a subscription that stands inside another statement.
func (s *session) routeInner(body syntax.Source) (*action, error) {
	if verb := syntax.Verb(body.Text); verb != "SUBSCRIBE" && !syntax.OnlyReads(verb) {
		return nil, fault.New(fault.Syntax, "expected a query or SUBSCRIBE").At(body.Offset)
	}
	inner, err := s.route(s.ctx, body.Text)
	if err != nil {
		return nil, shifted(err, body.Offset)
	}
	return inner.within(body.Offset), nil
}

// within returns the action with its errors placed in a longer text.
func (a *action) within(offset int) *action {
	outer := *a
	outer.parameters = func(ctx context.Context, declared []string) ([]string, error) {
		types, err := a.inferTypes(ctx, declared)
		return types, shifted(err, offset)
	}
	outer.columns = func(ctx context.Context, types []string) ([]duck.Column, error) {
		columns, err := a.describe(ctx, types)
		return columns, shifted(err, offset)
	}
	outer.start = func(ctx context.Context, params []duck.Param) (outcome, error) {
		result, err := a.start(ctx, params)
		return result, shifted(err, offset)
	}
	return &outer
}

func (a *action) inferTypes(ctx context.Context, declared []string) ([]string, error) {
	if a.parameters == nil || !slices.Contains(declared, "") {
		return declared, nil
	}
	return a.parameters(ctx, declared)
}

func (a *action) describe(ctx context.Context, types []string) ([]duck.Column, error) {
	if a.columns == nil {
		return nil, nil
	}
	return a.columns(ctx, types)
}

func (s *session) discard(what string) error {
	if what != "ALL" {
		return nil
	}
	if s.transaction.open {
		return refusal(inTransaction, "DISCARD ALL cannot run inside a transaction")
	}
	s.settings.forgetCommit()
	return cmp.Or(s.closeCursor(syntax.All), s.deallocate(syntax.All), s.set(&syntax.Set{Name: syntax.All}))
}
