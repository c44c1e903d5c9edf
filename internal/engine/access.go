package engine

import (
	"context"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/schema"
	"github.com/freshetdb/freshet/internal/syntax"
)

// NeedsToken reports whether callers must sign in with one.
func (e *Engine) NeedsToken() bool { return e.keyring.NeedsToken() }

// HasToken reports whether a token has the name.
func (e *Engine) HasToken(name string) bool { return e.keyring.Has(name) }

// SignIn returns the context for a token's calls, which ends if the token is dropped.
func (e *Engine) SignIn(ctx context.Context, token string) (context.Context, func(), error) {
	if e.node != nil && token != "" && !e.keyring.Knows(token) { // another node may have just made it
		if err := e.Ready(ctx); err != nil {
			return nil, nil, err
		}
	}
	return e.keyring.SignIn(ctx, token)
}

// Require refuses a caller who lacks a role. Every call of the engine checks for itself; this is for what a door serves alone.
func (e *Engine) Require(ctx context.Context, role access.Role) error {
	return e.keyring.Require(ctx, role, "this request")
}

// authorize refuses a statement that the caller's role does not cover.
func (e *Engine) authorize(ctx context.Context, statement syntax.Statement) error {
	return e.keyring.Require(ctx, roleFor(statement), "this statement")
}

// roleFor leaves to administrators whatever it does not list. That includes the definitions of alerts and
// connectors, whose addresses may hold credentials.
func roleFor(statement syntax.Statement) access.Role {
	switch s := statement.(type) {
	case *syntax.Select, *syntax.Explain, *syntax.ExplainView, *syntax.Preview, *syntax.Describe,
		*syntax.Show, *syntax.ShowCreate, *syntax.ShowAlerts, *syntax.ShowConnectors, *syntax.ShowModels, *syntax.ShowCreateModel:
		return access.Read
	case *syntax.Insert, *syntax.HandleIncident:
		return access.Write
	case *syntax.Revert:
		if s.Explain {
			return access.Read
		}
	}
	return access.Admin
}

// label says where a caller's commit came from.
func label(ctx context.Context, origin, tag string) eventlog.Label {
	return eventlog.Label{Origin: origin, Tag: tag, Author: access.CallerOf(ctx).Name}
}

var secretColumns = []schema.Column{text("token")}

func (e *Engine) createToken(ctx context.Context, s *syntax.CreateToken) (*Result, error) {
	var secret string
	err := e.define(ctx, func(ctx context.Context) (err error) {
		secret, err = e.keyring.Create(ctx, s)
		return err
	})
	if err != nil {
		return nil, err
	}
	return e.listing(secretColumns, func(rows *batch.Batch) {
		if secret != "" {
			rows.Row().Text(secret)
		}
	}), nil
}

func (e *Engine) showTokens() *Result {
	columns := []schema.Column{text("name"), text("role"), moment("created_at"), text("created_by")}
	return e.listing(columns, func(rows *batch.Batch) {
		for _, token := range e.keyring.List() {
			rows.Row().Text(token.Name).Text(token.Role).Int(token.CreatedAt.UnixMicro()).Text(token.CreatedBy)
		}
	})
}
