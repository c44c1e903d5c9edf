// Package server wires the engine to its doors, and starts and stops them together.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/eventlog"
	"github.com/freshetdb/freshet/internal/httpapi"
	"github.com/freshetdb/freshet/internal/pgwire"
	"github.com/freshetdb/freshet/web"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	headerBytes   = 64 << 10
	// drainTimeout is how long Close lets requests finish before it cuts them off.
	drainTimeout = 20 * time.Second
)

// Config sets up a Server.
type Config struct {
	Dir string
	// MemoryBytes is the engine's budget, or 0 for its default.
	MemoryBytes int64
	// QueryTimeout is the engine's.
	QueryTimeout time.Duration
	// AllowDir is the root of file connectors' paths.
	AllowDir string
	// Cluster makes the server a node. Its name defaults to the host's, with the HTTP port.
	Cluster engine.ClusterConfig
	// InitSQL runs before the first request.
	InitSQL string
	// Clock, if set, dates commits, so that the demo can have a past.
	Clock func() time.Time

	// AdminToken makes both doors ask for a token. Without one they listen on loopback only.
	AdminToken string

	Listen string
	// PGListen is the address of the Postgres door, or empty for none. With PGOptional, its being in use is no error.
	PGListen   string
	PGOptional bool

	TLSCert, TLSKey string
	API             httpapi.Config
	Logger          *slog.Logger

	offline bool
}

// Server is an open database that answers HTTP, and perhaps the Postgres protocol.
type Server struct {
	engine   *engine.Engine
	http     *http.Server
	postgres *pgwire.Server
	url      string
	failed   chan error
}

// Start listens, opens the database, and serves it in the background.
func Start(ctx context.Context, config Config) (*Server, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	doors, err := listen(config)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // at worst the port is all
	_, port, _ := net.SplitHostPort(doors.http.Addr().String())
	config.Cluster.Name, config.Cluster.Address = cmp.Or(config.Cluster.Name, net.JoinHostPort(host, port)), doors.url
	return start(ctx, config, doors)
}

// StartPrivate opens the database for this process alone: the only way in is the returned Pipe. No connector runs.
func StartPrivate(ctx context.Context, config Config) (*Server, *Pipe, error) {
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.offline = true
	pipe := newPipe()
	s, err := start(ctx, config, listeners{http: pipe, url: "http://localhost"})
	return s, pipe, err
}

func start(ctx context.Context, config Config, doors listeners) (*Server, error) {
	e, err := open(ctx, config)
	if err != nil {
		return nil, errors.Join(err, doors.close())
	}
	draining, drain := context.WithCancel(context.Background())
	config.API.Logger, config.API.Draining, config.API.Console = config.Logger, draining, web.Console()
	s := &Server{engine: e, url: doors.url, failed: make(chan error, 1), http: &http.Server{
		Handler:           httpapi.New(e, config.API),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    headerBytes,
		ConnState:         newDoorman(cmp.Or(config.MemoryBytes, engine.DefaultMemoryBytes)).note,
		ErrorLog:          slog.NewLogLogger(config.Logger.Handler(), slog.LevelWarn),
	}}
	s.http.RegisterOnShutdown(drain)
	go func() { s.failed <- s.http.Serve(doors.http) }()
	if doors.postgres != nil {
		s.postgres = pgwire.Serve(e, doors.postgres, pgwire.Config{Logger: config.Logger, TLS: doors.tls})
	}
	return s, nil
}

func open(ctx context.Context, config Config) (*engine.Engine, error) {
	e, err := engine.Open(ctx, engine.Config{
		Dir: config.Dir, MemoryBytes: config.MemoryBytes, Logger: config.Logger, AllowDir: config.AllowDir, Offline: config.offline,
		AdminToken: config.AdminToken, QueryTimeout: config.QueryTimeout, Cluster: config.Cluster, Log: eventlog.Tuning{Clock: config.Clock},
	})
	if err != nil || config.InitSQL == "" {
		return e, err
	}
	result, err := e.Exec(access.AsOwner(ctx), engine.Request{SQL: config.InitSQL, Origin: "init"})
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	result.Close()
	return e, nil
}

// URL is where the server answers, with the port that the system chose if it was asked to.
func (s *Server) URL() string { return s.url }

// PostgresURL is where Postgres clients connect, or empty if they cannot.
func (s *Server) PostgresURL() string {
	if s.postgres == nil {
		return ""
	}
	return "postgres://" + s.postgres.Addr().String() + "/freshet"
}

// Wait returns when ctx ends, or with an error when the listener fails.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

// Close stops taking requests, lets those in progress finish, and closes the database.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	var postgres errgroup.Group
	if s.postgres != nil {
		postgres.Go(func() error { return s.postgres.Shutdown(ctx) })
	}
	err := s.http.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = s.http.Close()
	}
	return errors.Join(err, postgres.Wait(), s.engine.Close())
}
