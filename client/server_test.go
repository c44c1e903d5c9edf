package client_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshetdb/freshet/client"
	"github.com/freshetdb/freshet/internal/server"
)

const (
	token = "open sesame"
	// patience bounds every wait. It is long because a test never depends on speed.
	patience = 2 * time.Minute
)

// database is a real server on loopback, with the stream events (n BIGINT, note TEXT), and a client of it.
type database struct {
	*testing.T
	*client.Client
	ctx     context.Context
	dir     string
	server  *server.Server
	address atomic.Pointer[url.URL]
}

type event struct {
	N    int    `json:"n"`
	Note string `json:"note,omitempty"`
}

func open(t *testing.T) *database {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	d := &database{T: t, ctx: ctx, dir: t.TempDir()}
	d.start()
	t.Cleanup(d.stop)
	d.run("CREATE STREAM events (n BIGINT, note TEXT)")
	return d
}

func (d *database) start() {
	var err error
	d.server, err = server.Start(d.ctx, server.Config{
		Dir: d.dir, Listen: "127.0.0.1:0", AdminToken: token, Logger: slog.New(slog.DiscardHandler),
	})
	d.must(err)
	address, err := url.Parse(d.server.URL())
	d.must(err)
	d.address.Store(address)
	d.Client = d.connect(d.server.URL())
}

func (d *database) stop() { d.must(d.server.Close()) }

func (d *database) connect(url string) *client.Client {
	c, err := client.New(client.Config{URL: url, Token: token})
	d.must(err)
	d.Cleanup(c.Close)
	return c
}

// mishap stands between a request, counted from 1, and the server.
type mishap func(number int, w http.ResponseWriter, r *http.Request, server http.Handler)

// through returns a client whose requests pass a proxy, which follows the server across restarts.
func (d *database) through(handle mishap) *client.Client {
	forward := &httputil.ReverseProxy{
		Rewrite:  func(r *httputil.ProxyRequest) { r.SetURL(d.address.Load()) },
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	var requests atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handle(int(requests.Add(1)), w, r, forward)
	}))
	d.Cleanup(proxy.Close)
	return d.connect(proxy.URL)
}

// loseAnswer lets the server act on a request, and then breaks the connection.
func loseAnswer(r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func (d *database) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *database) run(sql string, params ...any) *client.Result {
	d.Helper()
	result, err := d.Query(d.ctx, sql, params...)
	d.must(err)
	return result
}

func (d *database) wantRows(sql, want string) {
	d.Helper()
	if got := spell(d.run(sql).Rows); got != want {
		d.Errorf("%s gave %s, want %s", sql, got, want)
	}
}

func (d *database) wantCode(err error, code client.Code) client.Error {
	d.Helper()
	known, ok := errors.AsType[*client.Error](err)
	if !ok || known.Code != code {
		d.Fatalf("got the error %#v, want the code %s", err, code)
	}
	return *known
}

// spell sorts rows, and writes them as [1 a] [2 b].
func spell(rows []client.Row) string {
	var texts []string
	for _, row := range rows {
		texts = append(texts, fmt.Sprint(row))
	}
	slices.Sort(texts)
	return strings.Join(texts, " ")
}
