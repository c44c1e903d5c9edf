package httpapi

import (
	"io"
	"io/fs"
	"net/http"
	"strings"
)

// consolePolicy lets the page load only its own files, reach only its own server and make no markup from text.
const consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

const routeList = `Freshet, a real-time analytics database

POST /v1/streams/NAME   write JSON, CSV or Parquet; ?create=true infers the stream
POST /v1/sql            run SQL
GET  /v1/subscribe      follow the changes of ?sql=SELECT ...
GET  /openapi.json      every route, described
GET  /healthz /readyz   probes
GET  /metrics           Prometheus metrics

`

// opensConsole tells a followed link from anything that another site could read or steer. The page holds no data.
func opensConsole(r *http.Request) bool {
	return r.Method == http.MethodGet && r.URL.Path == "/" &&
		r.Header.Get("Sec-Fetch-Mode") == "navigate" && r.Header.Get("Sec-Fetch-Dest") == "document"
}

func (a *api) bundled(name string) bool {
	if a.Console == nil {
		return false
	}
	info, err := fs.Stat(a.Console, name)
	return err == nil && !info.IsDir()
}

// home gives browsers the console, and other clients a list of routes.
func (a *api) home(x *exchange) error {
	x.w.Header().Set("Vary", "Accept")
	advice := "Open this address in a browser for the console.\n"
	if !a.bundled("index.html") {
		advice = "This binary was built without the web console. To get it, install Node.js and run make in Freshet's source.\n"
	} else if strings.Contains(x.r.Header.Get("Accept"), "text/html") {
		return a.sendBundled(x, "index.html", "no-cache")
	}
	return delegate(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, routeList+advice) }))(x)
}

func (a *api) asset(x *exchange) error {
	name := "assets/" + x.r.PathValue("file")
	if !a.bundled(name) {
		return unknownAddress(x)
	}
	// An asset's name has a hash of its content.
	return a.sendBundled(x, name, "max-age=31536000, immutable")
}

func (a *api) sendBundled(x *exchange, name, caching string) error {
	header := x.w.Header()
	header.Set("Cache-Control", caching)
	header.Set("Content-Security-Policy", consolePolicy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	return delegate(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, a.Console, name) }))(x)
}
