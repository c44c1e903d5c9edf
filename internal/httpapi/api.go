// Package httpapi is the HTTP door: it turns requests into calls of the engine, and has no logic of its own.
package httpapi

import (
	"cmp"
	"context"
	"io/fs"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
)

// DefaultMaxBodyBytes is the default of Config.MaxBodyBytes.
const DefaultMaxBodyBytes = 1 << 30

// Config sets up the API. A zero field takes its default.
type Config struct {
	// MaxBodyBytes (1 GiB) bounds a write's body, as sent and once decompressed. Past it the answer is 413.
	MaxBodyBytes int64
	// StallTimeout (1 minute) is how long a client may neither send its body nor take its answer.
	StallTimeout time.Duration
	// Pprof serves Go's profiles under /debug/pprof/.
	Pprof bool
	// Console holds the web console's files, if there are any.
	Console fs.FS
	// Draining, if set, ends the answers that never would by themselves.
	Draining context.Context
	Logger   *slog.Logger
}

type api struct {
	Config
	engine *engine.Engine
}

// exchange is one request and its answer.
type exchange struct {
	w    http.ResponseWriter
	r    *http.Request
	body upload
}

// route is an address. Its handler returns an error only if it has answered nothing yet.
type route struct {
	pattern string
	methods []string // nil takes any
	open    bool     // served without the token
	handle  func(*exchange) error
}

// New returns the handler of every address.
func New(e *engine.Engine, config Config) http.Handler {
	config.MaxBodyBytes = cmp.Or(config.MaxBodyBytes, DefaultMaxBodyBytes)
	config.StallTimeout = cmp.Or(config.StallTimeout, time.Minute)
	config.Draining = cmp.Or(config.Draining, context.Background())
	config.Logger = cmp.Or(config.Logger, slog.Default())
	a := &api{Config: config, engine: e}

	get, post := []string{http.MethodGet, http.MethodHead}, []string{http.MethodPost}
	routes := []route{
		{pattern: "/v1/streams/{name}", methods: post, handle: a.write},
		{pattern: rowPattern, methods: append(get, http.MethodPut, http.MethodDelete), handle: a.row},
		{pattern: "/v1/sql", methods: post, handle: a.sql},
		{pattern: "/v1/subscribe", methods: []string{http.MethodGet, http.MethodPost}, handle: a.subscribe},
		{pattern: "/v1/dashboards", methods: get, handle: a.dashboards},
		{pattern: "/v1/dashboards/{name}", methods: append(get, http.MethodPut, http.MethodDelete), handle: a.dashboard},
		{pattern: "/v1/export/{name}", methods: []string{http.MethodGet}, handle: a.export},
		{pattern: "/v1/backup", methods: post, handle: a.backup},
		{pattern: "/v1/repair", methods: []string{http.MethodGet, http.MethodPost}, handle: a.repair},
		{pattern: "/v1/topologies/{name}", methods: []string{http.MethodPost, http.MethodDelete}, handle: a.topology},
		{pattern: "/v1/batches/{position}", methods: []string{http.MethodGet, http.MethodPost}, handle: a.batch},
		{pattern: "/v1/whoami", methods: get, handle: a.whoami},
		{pattern: "/healthz", methods: get, open: true, handle: healthy},
		{pattern: "/readyz", methods: get, open: true, handle: a.ready},
		{pattern: "/metrics", methods: get, handle: a.metrics()},
		{pattern: "/openapi.json", methods: get, open: true, handle: openAPI},
		{pattern: "/{$}", methods: get, open: true, handle: a.home},
		{pattern: "/assets/{file}", methods: get, open: true, handle: a.asset},
		{pattern: "/", open: true, handle: unknownAddress},
	}
	if config.Pprof {
		routes = append(routes, route{pattern: "/debug/pprof/", handle: a.onlyFor(access.Admin, profiles())})
	}
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			x := &exchange{w: w, r: r, body: newUpload(w, r, a.StallTimeout)}
			if err := a.serve(route, x); err != nil {
				a.fail(x, err)
			}
		})
	}
	return mux
}

func (a *api) serve(route route, x *exchange) error {
	if err := a.checkSite(x.r); err != nil {
		return err
	}
	if route.methods != nil && !slices.Contains(route.methods, x.r.Method) {
		x.w.Header().Set("Allow", strings.Join(route.methods, ", "))
		return fault.New(wrongMethod, "%.100s does not take %.20s", x.r.URL.Path, x.r.Method).WithHint("use %s", route.methods[0])
	}
	if !route.open {
		ctx, release, err := a.engine.SignIn(x.r.Context(), bearerToken(x.r))
		if err != nil {
			return err
		}
		defer release()
		x.r = x.r.WithContext(ctx)
	}
	return route.handle(x)
}

func unknownAddress(x *exchange) error {
	return fault.New(fault.NotFound, "there is nothing at %.100q", x.r.URL.Path).
		WithHint("write to /v1/streams/NAME and query at /v1/sql").
		Suggest(x.r.URL.Path, []string{"/v1/sql", "/v1/subscribe", "/healthz", "/readyz", "/metrics"})
}
