package httpapi

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/fault"
)

// checkSite keeps web pages out. A page can send requests to loopback, and by pointing its own name
// there it can even read the answers; so an open server also insists on being called by a loopback name.
func (a *api) checkSite(r *http.Request) error {
	if !a.engine.NeedsToken() && !isLoopback(r.Host) {
		return fault.New(fault.Forbidden, "a server without a token does not answer to the name %.100q", r.Host).
			WithHint("use 127.0.0.1 or localhost, or start the server with --admin-token")
	}
	if opensConsole(r) {
		return nil
	}
	site := r.Header.Get("Sec-Fetch-Site")
	if origins := r.Header["Origin"]; len(origins) > 0 && !isOwn(origins[0], r.Host) || site == "cross-site" || site == "same-site" {
		return fault.New(fault.Forbidden, "requests from other sites' pages are refused").
			WithHint("call the API from your back end, or type the address into the browser")
	}
	return nil
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if strings.EqualFold(host, "localhost") {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback()
}

// isOwn ignores the scheme, which a proxy that ends TLS changes.
func isOwn(origin, host string) bool {
	_, name, found := strings.Cut(origin, "://")
	return found && strings.EqualFold(name, host)
}

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}

// onlyFor guards what is served without a call of the engine.
func (a *api) onlyFor(role access.Role, handle func(*exchange) error) func(*exchange) error {
	return func(x *exchange) error {
		if err := a.engine.Require(x.r.Context(), role); err != nil {
			return err
		}
		return handle(x)
	}
}

func (a *api) whoami(x *exchange) error {
	caller := access.CallerOf(x.r.Context())
	out := appendString(appendString(nil, `{"name":`, caller.Name), `,"role":`, caller.Role.String())
	x.reply(http.StatusOK, fmt.Appendf(out, `,"open":%t}`+"\n", !a.engine.NeedsToken()))
	return nil
}
