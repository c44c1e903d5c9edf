package pgwire_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/pgwire"
)

// patience bounds every wait. It is long because no test depends on speed.
const patience = time.Minute

// door is the protocol over a real engine, on loopback.
type door struct {
	t        *testing.T
	server   *pgwire.Server
	shutdown func(context.Context)
}

func openDoor(t *testing.T, config pgwire.Config, adminToken string) *door {
	t.Helper()
	return openDoorTo(t, config, engine.Config{AdminToken: adminToken})
}

func openDoorTo(t *testing.T, config pgwire.Config, database engine.Config) *door {
	t.Helper()
	database.Dir = t.TempDir()
	e, err := engine.Open(t.Context(), database)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	d := &door{t: t, server: pgwire.Serve(e, listener, config)}
	var once sync.Once
	d.shutdown = func(ctx context.Context) {
		once.Do(func() {
			if err := errors.Join(d.server.Shutdown(ctx), e.Close()); err != nil {
				t.Error(err)
			}
		})
	}
	t.Cleanup(func() { d.shutdown(t.Context()) })
	return d
}

// connect starts a database with the stream events (n BIGINT, note TEXT).
func connect(t *testing.T) client {
	t.Helper()
	c := openDoor(t, pgwire.Config{}, "").connect("")
	c.run("CREATE STREAM events (n BIGINT, note TEXT)")
	return c
}

func (d *door) url(options string) string {
	return "postgres://anyone@" + d.server.Addr().String() + "/anything?" + options
}

func (d *door) connect(options string) client {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	config, err := pgx.ParseConfig(d.url(options))
	must(d.t, err)
	c := client{t: d.t, ctx: ctx, door: d, notices: new([]string)}
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { *c.notices = append(*c.notices, n.Message) }
	c.Conn, err = pgx.ConnectConfig(ctx, config)
	d.t.Cleanup(cancel)
	must(d.t, err)
	d.t.Cleanup(func() { c.Close(ctx) })
	return c
}

type client struct {
	*pgx.Conn
	t       *testing.T
	ctx     context.Context
	door    *door
	notices *[]string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

// wantState checks an error's SQLSTATE, and that its message or hint has some parts.
func wantState(t *testing.T, err error, state string, parts ...string) pgconn.PgError {
	t.Helper()
	var failure *pgconn.PgError
	if !errors.As(err, &failure) || failure.Code != state {
		t.Errorf("got %v, want SQLSTATE %s", err, state)
		return pgconn.PgError{}
	}
	for _, part := range parts {
		if !strings.Contains(failure.Message+"\n"+failure.Hint, part) {
			t.Errorf("no %q in %q or its hint %q", part, failure.Message, failure.Hint)
		}
	}
	return *failure
}

// spell gives rows in text, with | between values and ; between rows, or else the tag.
func spell(result *pgconn.Result) string {
	if len(result.FieldDescriptions) == 0 && len(result.Rows) == 0 {
		return result.CommandTag.String()
	}
	var rows []string
	for _, row := range result.Rows {
		var values []string
		for _, value := range row {
			if values = append(values, string(value)); value == nil {
				values[len(values)-1] = "NULL"
			}
		}
		rows = append(rows, strings.Join(values, "|"))
	}
	return strings.Join(rows, ";")
}

// try uses the simple protocol, and spells the last result.
func (c client) try(sql string) (string, error) {
	results, err := c.PgConn().Exec(c.ctx, sql).ReadAll()
	if err != nil || len(results) == 0 {
		return "", err
	}
	if last := results[len(results)-1]; len(last.Rows) > 0 || !last.CommandTag.Select() && !strings.HasPrefix(last.CommandTag.String(), "FETCH") {
		return spell(last), nil
	}
	return "", nil
}

func (c client) run(sql string) string {
	c.t.Helper()
	got, err := c.try(sql)
	if err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
	return got
}

func (c client) want(sql, want string) {
	c.t.Helper()
	if got := c.run(sql); got != want {
		c.t.Errorf("%s\ngave %s\nwant %s", sql, got, want)
	}
}

func (c client) wantFailure(sql, state string, parts ...string) pgconn.PgError {
	c.t.Helper()
	_, err := c.try(sql)
	return wantState(c.t, fmt.Errorf("%s: %w", sql, err), state, parts...)
}

// withText sends parameters as text with no types, as node-postgres does.
func (c client) withText(sql string, params ...string) (string, error) {
	var values [][]byte
	for _, param := range params {
		if values = append(values, []byte(param)); param == "NULL" {
			values[len(values)-1] = nil
		}
	}
	result := c.PgConn().ExecParams(c.ctx, sql, values, nil, nil, nil).Read()
	return spell(result), result.Err
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
