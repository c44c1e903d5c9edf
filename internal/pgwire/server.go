// Package pgwire is the Postgres door: it speaks the protocol, and leaves all else to the engine.
package pgwire

import (
	"cmp"
	"context"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"log/slog"
	"math"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/room"
)

// origin is recorded with the commits that come through this door.
const origin = "postgres"

// mostConnections is for a server with memory enough.
const mostConnections = 1000

// Config sets up a Server. A zero field takes its default.
type Config struct {
	Logger *slog.Logger
	// TLS, if set, is required of every client.
	TLS *tls.Config
	// MaxConnections (1,000, or fewer with little memory) are served at once, and more are refused.
	MaxConnections int
	// StartupTimeout (10 seconds) is how long a client has to sign in.
	StartupTimeout time.Duration
}

// Server answers Postgres clients.
type Server struct {
	Config
	engine   *engine.Engine
	listener net.Listener
	// kept counts what sessions hold between messages, and messageBytes is the longest one that there is memory for.
	kept         *room.Store
	messageBytes int64
	// launching has a place for each query that has just begun.
	launching *room.Ramp

	// draining ends when shutdown begins, and alive when it stops waiting for statements.
	draining, alive context.Context
	drain, cutOff   context.CancelCauseFunc
	running         sync.WaitGroup
	// connections counts those that have not signed in too.
	connections atomic.Int64

	mu       sync.Mutex
	sessions map[uint32]*session
	lastID   uint32
}

// Serve answers a listener's connections in the background, until Shutdown.
func Serve(e *engine.Engine, listener net.Listener, config Config) *Server {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.StartupTimeout = cmp.Or(config.StartupTimeout, 10*time.Second)
	s := &Server{Config: config, engine: e, listener: listener, sessions: map[uint32]*session{}}
	s.shareMemory()
	s.alive, s.cutOff = context.WithCancelCause(context.Background())
	s.draining, s.drain = context.WithCancelCause(s.alive)
	s.running.Go(s.accept)
	return s
}

// Addr is where the server listens.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

func (s *Server) accept() {
	for {
		conn, err := s.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // such as having no file descriptor left
			s.Logger.Warn("cannot accept a Postgres connection", "error", err)
			time.Sleep(time.Second)
		// The second half is for cancel requests, and for telling clients that there is no room.
		case s.connections.Load() >= 2*int64(s.MaxConnections):
			conn.Close()
		default:
			s.connections.Add(1)
			s.running.Go(func() { s.serve(conn) })
		}
	}
}

func (s *Server) serve(conn net.Conn) {
	defer s.connections.Add(-1)
	defer conn.Close()
	defer func() {
		if cause := recover(); cause != nil {
			s.Logger.Error("a Postgres connection failed", "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	newSession(s, conn).serve()
}

// admit numbers a session, unless there are too many.
func (s *Server) admit(session *session) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) >= s.MaxConnections {
		advice := "close some, or share them through a pool"
		if s.MaxConnections < mostConnections {
			advice += "; more --memory allows more"
		}
		return refusal(tooManyConnections, "%d connections are open already", s.MaxConnections).hint("%s", advice)
	}
	for session.id == 0 || s.sessions[session.id] != nil {
		s.lastID = (s.lastID + 1) & math.MaxInt32 // clients take it for a signed number
		session.id = s.lastID
	}
	s.sessions[session.id] = session
	return nil
}

func (s *Server) forget(session *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, session.id)
}

// cancel stops what a session is doing, if the request has its key. The client gets no answer either way.
func (s *Server) cancel(request *pgproto3.CancelRequest) {
	s.mu.Lock()
	session := s.sessions[request.ProcessID]
	s.mu.Unlock()
	if session != nil && subtle.ConstantTimeCompare(session.key, request.SecretKey) == 1 {
		if stop := session.stopWork.Load(); stop != nil {
			(*stop)(errCanceled)
		}
	}
}

// Shutdown ends idle connections and subscriptions at once, and lets statements finish until ctx ends.
// When it returns, no connection holds anything of the engine's.
func (s *Server) Shutdown(ctx context.Context) error {
	err := s.listener.Close()
	s.drain(errShutdown)
	defer context.AfterFunc(ctx, func() { s.cutOff(errShutdown) })()
	s.running.Wait()
	return err
}
