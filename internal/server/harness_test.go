package server_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/server"
)

const (
	adminToken = "open-sesame"
	// patience bounds every wait. It is long because no test depends on speed.
	patience = 2 * time.Minute
)

// caller is who knocks. Its name is its Postgres user, and its role what it should turn out to have.
type caller struct {
	name, token string
	role        access.Role
}

// running is a server with both doors on loopback, some objects, two firing incidents, and a token of each role.
type running struct {
	*server.Server
	t     *testing.T
	ctx   context.Context
	stop  func()
	owner *client.Client

	reader, writer, admin caller
}

const objects = `
	CREATE STREAM events (n INTEGER);
	CREATE TABLE zones (id INTEGER PRIMARY KEY, zone TEXT);
	CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM events;
	CREATE STREAM idle (n INTEGER);
	CREATE SOURCE feed INTO idle WITH (connector = 'file', path = '*.log', format = 'json');
	CREATE SINK archive FROM idle WITH (connector = 'file', path = 'archive', format = 'csv');
	CREATE STREAM faults (n INTEGER);
	CREATE ALERT faulty WITH (key = 'n', clear = 'manual') AS FROM faults;
	CREATE MODEL usual FROM faults WITH (algorithm = 'anomaly', features = 'n');
	INSERT INTO events VALUES (1);
	INSERT INTO zones VALUES (1, 'north');
	INSERT INTO faults VALUES (1), (2)`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func onLoopback(t *testing.T, token string) server.Config {
	config := server.Config{
		Dir: t.TempDir(), AllowDir: t.TempDir(), AdminToken: token, Listen: "127.0.0.1:0", PGListen: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler),
	}
	config.API.Pprof = true
	return config
}

// reopen starts a server and leaves its objects as they are.
func reopen(t *testing.T, config server.Config) *running {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	s, err := server.Start(ctx, config)
	must(t, err)
	r := &running{Server: s, t: t, ctx: ctx, stop: sync.OnceFunc(func() { must(t, s.Close()) })}
	t.Cleanup(r.stop)
	r.owner, err = client.New(client.Config{URL: s.URL(), Token: config.AdminToken})
	must(t, err)
	t.Cleanup(r.owner.Close)
	return r
}

func start(t *testing.T, config server.Config) *running {
	t.Helper()
	config.InitSQL = objects
	r := reopen(t, config)
	r.reader, r.writer, r.admin = r.newCaller("reader", access.Read), r.newCaller("writer", access.Write), r.newCaller("boss", access.Admin)
	for r.rows("SELECT count(*) FROM sys.incidents WHERE state = 'firing'") != "2" {
		time.Sleep(10 * time.Millisecond)
	}
	return r
}

func (r *running) newCaller(name string, role access.Role) caller {
	return caller{name, r.rows(fmt.Sprintf("CREATE TOKEN %s WITH (role = '%s')", name, role)), role}
}

// rows runs SQL as the owner, and puts a space between values and a comma between rows.
func (r *running) rows(sql string) string {
	r.t.Helper()
	result, err := r.owner.Query(r.ctx, sql)
	must(r.t, err)
	var rows []string
	for _, row := range result.Rows {
		var values []string
		for _, value := range row {
			if values = append(values, value.String()); value.IsNull() {
				values[len(values)-1] = "NULL"
			}
		}
		rows = append(rows, strings.Join(values, " "))
	}
	return strings.Join(rows, ", ")
}

func (r *running) wantRows(sql, want string) {
	r.t.Helper()
	if got := r.rows(sql); got != want {
		r.t.Errorf("%s\ngave %s\nwant %s", sql, got, want)
	}
}

// The refusals, whichever door they come through.
var (
	errUnauthorized = errors.New("unauthorized")
	errForbidden    = errors.New("forbidden")
	errNotFound     = errors.New("not found")
)

// open sends a request such as "GET /healthz", and returns the body of a good answer.
func (r *running) open(c caller, line, body string) (io.ReadCloser, error) {
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(r.ctx, method, r.URL()+path, strings.NewReader(body))
	must(r.t, err)
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := http.DefaultClient.Do(request)
	must(r.t, err)
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	refusal := map[int]error{401: errUnauthorized, 403: errForbidden, 404: errNotFound}[response.StatusCode]
	return nil, errors.Join(refusal, err, fmt.Errorf("%s: %s", response.Status, answer))
}

func (r *running) request(c caller, line, body string) error {
	answer, err := r.open(c, line, body)
	if err != nil {
		return err
	}
	return answer.Close()
}

func (r *running) connect(c caller, options string) (*pgconn.PgConn, error) {
	return pgconn.Connect(r.ctx, r.PostgresURL()+"?"+url.Values{"user": {c.name}, "password": {c.token}}.Encode()+"&"+options)
}

func asRefusal(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return errors.Join(map[string]error{"28P01": errUnauthorized, "42501": errForbidden}[failure.Code], err)
	}
	return err
}

// A door runs a script for a caller.
type door func(r *running, c caller, script string) error

var doors = map[string]door{
	"http":     func(r *running, c caller, script string) error { return r.request(c, "POST /v1/sql", script) },
	"simple":   postgresDoor(false),
	"extended": postgresDoor(true),
}

func statementsOf(script string) []string { return strings.Split(script, "; ") }

func postgresDoor(extended bool) door {
	return func(r *running, c caller, script string) error {
		conn, err := r.connect(c, "sslmode=disable")
		if err != nil {
			return asRefusal(err)
		}
		defer conn.Close(r.ctx)
		for _, sql := range statementsOf(script) {
			if err := send(r.ctx, conn, sql, extended); err != nil {
				return asRefusal(err)
			}
		}
		return nil
	}
}

var errEnough = errors.New("the first row is enough")

type firstRow struct{}

func (firstRow) Write([]byte) (int, error) { return 0, errEnough }

// send leaves what might never end at its first row.
func send(ctx context.Context, conn *pgconn.PgConn, sql string, extended bool) (err error) {
	switch {
	case strings.HasSuffix(sql, "FROM STDIN"):
		_, err = conn.CopyFrom(ctx, strings.NewReader("7\n"), sql)
	case strings.HasSuffix(sql, "TO STDOUT"):
		if _, err = conn.CopyTo(ctx, firstRow{}, sql); errors.Is(err, errEnough) {
			return nil
		}
	case strings.HasPrefix(sql, "SUBSCRIBE"):
		if rows := conn.ExecParams(ctx, sql, nil, nil, nil, nil); !rows.NextRow() {
			_, err = rows.Close()
		}
	case extended:
		var prepared *pgconn.StatementDescription
		if prepared, err = conn.Prepare(ctx, "", sql, nil); err == nil {
			_, err = conn.ExecPrepared(ctx, prepared.Name, nil, nil, nil).Close()
		}
	default:
		err = conn.Exec(ctx, sql).Close()
	}
	return err
}
