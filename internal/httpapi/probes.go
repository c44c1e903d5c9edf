package httpapi

import (
	"net/http"
	"net/http/pprof"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

func healthy(x *exchange) error {
	x.reply(http.StatusOK, []byte(`{"status":"ok"}`+"\n"))
	return nil
}

func (a *api) ready(x *exchange) error {
	if err := a.engine.Ready(x.r.Context()); err != nil {
		return err
	}
	return healthy(x)
}

func (a *api) metrics() func(*exchange) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(a.engine.Collector(), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return delegate(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
}

// profiles leaves out the command line, which may hold the token.
func profiles() func(*exchange) error {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return delegate(mux)
}

func delegate(handler http.Handler) func(*exchange) error {
	return func(x *exchange) error {
		if !x.body.finished() {
			x.body.wait(x.body.stall)
		}
		handler.ServeHTTP(x.w, x.r)
		return nil
	}
}
