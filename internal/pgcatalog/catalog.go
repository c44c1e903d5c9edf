// Package pgcatalog gives a Postgres client's queries pg_catalog, information_schema and the functions that go with them.
//
// It runs nothing itself. It turns a parsed query into another, which is then checked and run like any user's:
// a relation becomes a SELECT over lists of Freshet's objects, and a function becomes an expression.
package pgcatalog

import (
	"context"
	"regexp"
	"sync"
	"time"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/query"
	"github.com/freshetdb/freshet/internal/syntax"
)

// Session is what a query can learn of its connection.
type Session struct {
	User, Database string
	PID            int64
	// Settings is called while a query is planned.
	Settings func() map[string]string
}

type sessionKey struct{}

// WithSession marks the calls of a Postgres client.
func WithSession(ctx context.Context, session *Session) context.Context {
	return context.WithValue(ctx, sessionKey{}, session)
}

// IsClient says whether a call is a Postgres client's.
func IsClient(ctx context.Context) bool { return ctx.Value(sessionKey{}) != nil }

// Catalog is safe for concurrent use.
type Catalog struct {
	parser *syntax.Parser
	opened time.Time
	// templates holds the *syntax.Expr of each function that has been used, by its SQL.
	templates sync.Map
}

// New returns a catalog that parses its own definitions when they are first used.
func New(parser *syntax.Parser) *Catalog { return &Catalog{parser: parser, opened: time.Now()} }

// Offer lets the queries of a reading use the catalog, and names their columns, if the caller is a Postgres client.
func (c *Catalog) Offer(ctx context.Context, reading *query.Reading) {
	session, isClient := ctx.Value(sessionKey{}).(*Session)
	if !isClient {
		return
	}
	facts := &facts{reading: reading, session: session, role: access.CallerOf(ctx).Role, started: c.opened}
	reading.Translate = func(q *syntax.Query) (*syntax.Query, error) {
		found := survey(q, reading.Objects)
		if !found.needsCatalog() {
			return q, nil
		}
		t := &translation{Catalog: c, ctx: ctx, facts: facts, usage: found, vectors: map[string]bool{}}
		q = t.query(withNamesShown(q))
		return q, t.err
	}
	reading.Head = func(q *syntax.Query) *syntax.Query { return withHeadings(q, reading.Objects) }
}

var (
	missing       = regexp.MustCompile(`^there is no (relation|schema|type|role|setting) `)
	missingStates = map[string]string{"relation": "42P01", "schema": "3F000", "type": "42704", "role": "42704", "setting": "42704"}
)

// State returns the SQLSTATE by which drivers know that a name means nothing, or "". It goes by the message,
// which is all that a cast can give when it fails inside DuckDB.
func State(message string) string {
	if found := missing.FindStringSubmatch(message); found != nil {
		return missingStates[found[1]]
	}
	return ""
}
