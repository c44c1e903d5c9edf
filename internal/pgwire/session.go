package pgwire

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/pgcatalog"
	"github.com/freshetdb/freshet/internal/room"
	"github.com/freshetdb/freshet/internal/syntax"
)

// session is one client's connection. One goroutine runs it, and others touch only id, key and stopWork.
type session struct {
	wire
	server *Server
	engine *engine.Engine

	inbox          inbox
	longestMessage int
	// intake is the room for the message in hand, and holding that for what outlasts it.
	intake  *room.Claim
	holding *room.Holding
	// starting is the weight of the latest portal to start, which any portal that it makes takes over.
	starting int

	id  uint32
	key []byte
	// stopWork cancels the message that is being worked on, and unwatch lets that work read from the client.
	stopWork atomic.Pointer[context.CancelCauseFunc]
	unwatch  func()

	settings    settings
	transaction transaction
	statements  map[string]*statement
	portals     map[string]*portal
	// skipping says that a message of the extended protocol has failed, so all are ignored until Sync.
	skipping bool
	codec    codec
}

func newSession(server *Server, conn net.Conn) *session {
	s := &session{server: server, engine: server.engine, statements: map[string]*statement{}, portals: map[string]*portal{}}
	s.longestMessage, s.intake, s.holding = mostStartupBytes, s.engine.OpenIntake(), server.kept.Open()
	s.codec = codec{types: pgtype.NewMap(), settings: &s.settings}
	s.ctx, s.end = context.WithCancelCause(server.alive)
	s.attach(conn)
	return s
}

func (s *session) serve() {
	// Closing a TLS connection says so to the client.
	defer func() { s.conn.Close() }()
	defer s.end(nil)
	defer s.holding.Close()
	defer s.intake.Release()
	conn := s.conn
	defer context.AfterFunc(s.ctx, func() { hurry(conn) })()
	if err := s.run(); err != nil && !errors.Is(err, errGone) {
		s.end(err)
		s.send(report("FATAL", err, ""))
		_ = s.flush()
	}
}

// run returns why the server ends the connection, or nil if the client did.
func (s *session) run() error {
	// Waiting for the client ends at shutdown too.
	idle, stopWaiting := context.WithCancelCause(s.ctx)
	defer stopWaiting(nil)
	defer context.AfterFunc(s.server.draining, func() { stopWaiting(errShutdown) })()

	starting, cancel := context.WithTimeoutCause(idle, s.server.StartupTimeout, refusal(queryCanceled, "signing in took too long"))
	defer cancel()
	startup, err := s.greet(starting)
	if startup == nil {
		return err
	}
	s.negotiate(startup)
	token, err := s.askToken(starting, startup.Parameters["user"])
	if err != nil {
		return err
	}
	signedIn, release, err := s.engine.SignIn(s.ctx, token)
	if err != nil {
		return err
	}
	defer release()
	defer context.AfterFunc(signedIn, func() { s.end(context.Cause(signedIn)) })()
	s.ctx, s.settings.admin = signedIn, access.CallerOf(signedIn).Role == access.Admin
	if err := s.welcome(startup); err != nil {
		return err
	}
	// This goroutine waits while a query is planned, so the settings stand still.
	s.ctx = pgcatalog.WithSession(s.ctx, &pgcatalog.Session{User: s.settings.user, Database: s.settings.database, PID: int64(s.id), Settings: s.settings.all})
	defer s.server.forget(s)
	defer s.closePortals(func(*portal) bool { return true })

	for s.flushIfFull() == nil && s.ctx.Err() == nil {
		message, err := s.receive(idle)
		if _, leaving := message.(*pgproto3.Terminate); leaving || err != nil {
			return err
		}
		s.handle(message)
		s.intake.Release()
	}
	return context.Cause(s.ctx)
}

func (s *session) handle(message pgproto3.FrontendMessage) {
	if _, syncs := message.(*pgproto3.Sync); s.skipping && !syncs {
		return
	}
	switch m := message.(type) {
	case refusedMessage:
		s.skipping = s.fail(m.cause, "")
		switch m.FrontendMessage.(type) {
		case *pgproto3.Query, *pgproto3.FunctionCall, *pgproto3.Sync:
			s.skipping = false
			s.ready()
		}
	case *pgproto3.Query:
		script := m.String
		s.fail(s.runScript(script), script)
		s.ready()
	case *pgproto3.Parse:
		s.skipping = s.fail(s.parse(m), m.Query)
	case *pgproto3.Bind:
		s.skipping = s.fail(s.bind(m), "")
	case *pgproto3.Describe:
		sql, err := s.describe(m)
		s.skipping = s.fail(err, sql)
	case *pgproto3.Execute:
		sql, err := s.execute(m)
		s.skipping = s.fail(err, sql)
	case *pgproto3.Close:
		s.skipping = s.fail(s.close(m), "")
	case *pgproto3.Sync:
		s.skipping = false
		s.ready()
	case *pgproto3.Flush:
		_ = s.flush()
	case *pgproto3.FunctionCall:
		s.fail(refusal(notSupported, "functions cannot be called by number"), "")
		s.ready()
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail: // the rest of a COPY that has failed
	default:
		s.end(refusal(protocolViolation, "a password was not asked for"))
	}
}

// fail tells the client of an error, if there is one, whose position is in sql.
func (s *session) fail(err error, sql string) (failed bool) {
	if err == nil {
		return false
	}
	if s.transaction.failed = s.transaction.open; fault.Is(err, fault.Unauthorized) {
		s.end(err)
	}
	if response := report("ERROR", err, sql); s.ctx.Err() == nil {
		if response.Code == string(internalError) {
			s.server.Logger.Error("a statement failed", "error", err)
		}
		s.send(response)
	}
	return true
}

func (s *session) warn(warning stateError) {
	if s.settings.get("client_min_messages") != "error" {
		s.send((*pgproto3.NoticeResponse)(report("WARNING", warning, "")))
	}
}

// ready ends an exchange, and with it any portal that no transaction keeps.
func (s *session) ready() {
	if !s.transaction.open {
		s.closePortals(func(p *portal) bool { return !p.held })
	}
	if s.ctx.Err() != nil {
		return
	}
	s.settings.report(s.send)
	s.send(&pgproto3.ReadyForQuery{TxStatus: s.transaction.status()})
	if _ = s.flush(); s.server.draining.Err() != nil {
		s.end(errShutdown)
	}
	s.shed()
}

// work runs what may take long, until it is cancelled, its time is up or its client leaves.
func (s *session) work(run func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(s.ctx)
	defer stop(nil)
	s.stopWork.Store(&stop)
	defer s.stopWork.Store(nil)
	if timeout := s.settings.timeout; timeout > 0 {
		defer time.AfterFunc(timeout, func() { stop(errTimedOut) }).Stop()
	}
	s.unwatch = s.watch()
	defer s.unwatch()
	err := run(ctx)
	if fault.Is(err, fault.Canceled) {
		return cmp.Or(context.Cause(ctx), err)
	}
	return err
}

// runScript is the simple protocol: it runs statements until one fails.
func (s *session) runScript(script string) error {
	s.dropStatement("")
	s.closePortal("")
	sources, err := syntax.Split(script)
	if err != nil {
		return err
	}
	if len(sources) == 0 {
		s.send(&pgproto3.EmptyQueryResponse{})
	}
	for _, source := range sources {
		err := s.work(func(ctx context.Context) error {
			action, err := s.route(ctx, source.Text)
			if err != nil {
				return err
			}
			p := &portal{statement: &statement{action: action}, announces: true, weight: len(script)}
			defer s.dropPortal(p)
			return s.runPortal(ctx, p, 0)
		})
		if err = cmp.Or(err, s.flushIfFull()); err != nil {
			return shifted(err, source.Offset)
		}
	}
	return nil
}
