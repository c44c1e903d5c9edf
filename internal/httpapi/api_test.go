package httpapi_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/httpapi"
)

// door is the API over a real engine, on loopback.
type door struct {
	*testing.T
	*httptest.Server
	engine *engine.Engine
}

// openDoor starts a database with the stream events (n BIGINT, note TEXT).
func openDoor(t *testing.T, config httpapi.Config) door { return openLockedDoor(t, config, "") }

func openLockedDoor(t *testing.T, config httpapi.Config, token string) door {
	t.Helper()
	e, err := engine.Open(context.Background(), engine.Config{Dir: t.TempDir(), AdminToken: token})
	if err != nil {
		t.Fatal(err)
	}
	d := door{t, httptest.NewServer(httpapi.New(e, config)), e}
	t.Cleanup(func() {
		d.Close()
		if err := e.Close(); err != nil {
			t.Error(err)
		}
	})
	d.post("/v1/sql", "CREATE STREAM events (n BIGINT, note TEXT)", "Authorization: Bearer "+token).wantStatus(200)
	return d
}

type reply struct {
	*testing.T
	request string
	status  int
	header  http.Header
	body    string
}

func (d door) do(method, path string, body io.Reader, headers ...string) reply {
	d.Helper()
	request, err := http.NewRequest(method, d.URL+path, body)
	if err != nil {
		d.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := d.Client().Do(request)
	if err != nil {
		d.Fatal(err)
	}
	defer response.Body.Close()
	return d.read(method+" "+path+" "+strings.Join(headers, ", "), response)
}

func (d door) read(request string, response *http.Response) reply {
	d.Helper()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		d.Fatal(err)
	}
	return reply{d.T, request, response.StatusCode, response.Header, string(text)}
}

func (d door) get(path string, headers ...string) reply {
	d.Helper()
	return d.do(http.MethodGet, path, nil, headers...)
}

func (d door) post(path, body string, headers ...string) reply {
	d.Helper()
	return d.do(http.MethodPost, path, strings.NewReader(body), headers...)
}

// wantRows compares a query's rows, as CSV without the header.
func (d door) wantRows(sql, want string) {
	d.Helper()
	if _, got, _ := strings.Cut(d.post("/v1/sql", sql, "Accept: text/csv").wantStatus(200).body, "\n"); got != want {
		d.Errorf("%s gave %q, want %q", sql, got, want)
	}
}

func (r reply) wantStatus(status int) reply {
	r.Helper()
	if r.status != status {
		r.Fatalf("%s: status %d, want %d: %s", r.request, r.status, status, r.body)
	}
	return r
}

func (r reply) wantBody(body string) {
	r.Helper()
	if r.wantStatus(200); r.body != body {
		r.Errorf("%s:\n got %q\nwant %q", r.request, r.body, body)
	}
}

func (r reply) wantText(parts ...string) reply {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			r.Errorf("%s: no %s in %s", r.request, part, r.body)
		}
	}
	return r
}

func (r reply) wantError(status int, code string) reply {
	r.Helper()
	r.wantStatus(status)
	var shape struct {
		Error struct {
			Code, Message string
			Hint          *string
		}
	}
	err := json.Unmarshal([]byte(r.body), &shape)
	if err != nil || shape.Error.Code != code || shape.Error.Message == "" || shape.Error.Hint == nil ||
		r.header.Get("Content-Type") != "application/json" {
		r.Errorf("%s: want a JSON error with the code %s, got %s", r.request, code, r.body)
	}
	return r
}

func TestAddresses(t *testing.T) {
	d := openDoor(t, httpapi.Config{})
	d.get("/").wantStatus(200).wantText("/v1/sql")
	d.get("/healthz").wantStatus(200)
	d.get("/readyz").wantStatus(200)
	d.post("/v1/streams/events", `{"n":1}`).wantStatus(200)
	d.get("/metrics").wantStatus(200).wantText("freshet_rows_written_total 1", "go_goroutines", "process_cpu_seconds_total")
	d.get("/debug/pprof/").wantError(404, "not_found")
	d.get("/metric").wantError(404, "not_found").wantText("did you mean")
	d.post("/v1/streams/", "{}").wantError(404, "not_found")
	if allowed := d.get("/v1/sql").wantError(405, "method_not_allowed").header.Get("Allow"); allowed != "POST" {
		t.Errorf("Allow is %q", allowed)
	}

	if err := d.engine.Close(); err != nil {
		t.Fatal(err)
	}
	d.get("/healthz").wantStatus(200)
	d.get("/readyz").wantError(503, "unavailable")
	d.post("/v1/sql", "SELECT 1").wantError(503, "unavailable")
}

func TestWebPagesAreRefused(t *testing.T) {
	d := openDoor(t, httpapi.Config{})
	for _, header := range []string{
		"Origin: https://example.com", "Origin: null", "Origin: http://127.0.0.1:1", "Origin: ",
		"Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
		"Host: example.com", "Host: localhost.example.com", "Host: 127.0.0.1.example.com:7070",
	} {
		d.post("/v1/sql", "DROP STREAM events", header).wantError(403, "forbidden")
		d.post("/v1/streams/events", `{"n":1}`, header).wantError(403, "forbidden")
		d.get("/metrics", header).wantError(403, "forbidden")
	}
	d.post("/v1/sql", "SELECT 1", "Host: example.com", "Origin: http://example.com").wantError(403, "forbidden")
	for _, header := range []string{"Origin: " + d.URL, "Sec-Fetch-Site: none", "Sec-Fetch-Site: same-origin", "Host: localhost:1", "Host: [::1]:1"} {
		d.post("/v1/sql", "SELECT 1", header).wantStatus(200)
	}
	d.wantRows("SELECT count(*) FROM events", "0\n")
}

func TestToken(t *testing.T) {
	d := openLockedDoor(t, httpapi.Config{Pprof: true}, "sesame")
	const right = "Authorization: Bearer sesame"
	for _, wrong := range []string{"Other: sesame", "Authorization: Bearer", "Authorization: Bearer sesam", "Authorization: Basic sesame"} {
		if r := d.post("/v1/sql", "SELECT 1", wrong).wantError(401, "unauthorized"); r.header.Get("WWW-Authenticate") != "Bearer" {
			t.Errorf("no challenge in %v", r.header)
		}
		d.post("/v1/streams/events", `{"n":1}`, wrong).wantError(401, "unauthorized")
		d.get("/metrics", wrong).wantError(401, "unauthorized")
		d.get("/debug/pprof/heap", wrong).wantError(401, "unauthorized")
	}
	d.get("/healthz").wantStatus(200)
	d.get("/readyz").wantStatus(200)
	d.get("/debug/pprof/heap", right).wantStatus(200)
	d.post("/v1/sql", "SELECT 1", right, "Host: db.example.com").wantStatus(200)
	d.post("/v1/sql", "SELECT 1", right, "Origin: https://example.com").wantError(403, "forbidden")
}
