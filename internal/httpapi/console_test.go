package httpapi_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/freshetdb/freshet/internal/httpapi"
)

var bundle = fstest.MapFS{"index.html": {Data: []byte("<!doctype html>")}, "assets/a.css": {Data: []byte("a{}")}}

func TestHomeSuitsTheClientAndTheBuild(t *testing.T) {
	d := openLockedDoor(t, httpapi.Config{Console: bundle}, "secret")
	page := d.get("/", "Accept: text/html").wantStatus(200)
	if page.body != "<!doctype html>" || !strings.HasPrefix(page.header.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("a browser got %q with %v", page.body, page.header)
	}
	if body := d.get("/").wantStatus(200).body; !strings.Contains(body, "/v1/sql") {
		t.Errorf("curl got %q", body)
	}
	d.get("/assets/b.css").wantStatus(404)
	d.get("/assets/..%2Findex.html").wantStatus(404)

	bare := openDoor(t, httpapi.Config{Console: fstest.MapFS{}})
	if body := bare.get("/", "Accept: text/html").wantStatus(200).body; !strings.Contains(body, "run make") {
		t.Errorf("without the bundle a browser got %q", body)
	}
}

func TestAnotherSiteMayOnlyLinkToTheConsole(t *testing.T) {
	d := openDoor(t, httpapi.Config{Console: bundle})
	const other, navigate, top = "Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate", "Sec-Fetch-Dest: document"
	d.get("/", other, navigate, top).wantStatus(200)
	d.get("/", other, navigate, "Sec-Fetch-Dest: iframe").wantStatus(403)
	d.get("/", other, "Sec-Fetch-Mode: no-cors", "Sec-Fetch-Dest: script").wantStatus(403)
	for _, path := range []string{"/v1/dashboards", "/v1/subscribe?sql=SELECT+1", "/metrics"} {
		d.get(path, other, navigate, top).wantStatus(403)
	}
	d.post("/v1/sql", "SELECT 1", other, navigate, top).wantStatus(403)
}
