package h1

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/greenhub/greenhub/internal/base/native"
)

// longestRoute bounds what a client can put in a dump or a log.
const longestRoute = 200

// A Route names a request in reports, in any version of HTTP. It never shows the query, which may
// hold secrets. Any goroutine may use it after Init.
type Route struct {
	method, host, path string         // These are copies, since a handler may change the request.
	mux                *http.ServeMux // The server's handler, if that is a ServeMux.

	mu      native.Mutex
	request *http.Request // The last copy that the server has passed on.
	pattern string        // The pattern that the copy had then.
}

// Init makes rt the route of r, which the server gives to mux if that is not nil.
func (rt *Route) Init(r *http.Request, mux *http.ServeMux) {
	rt.method = r.Method
	rt.host = r.Host
	rt.mux = mux
	if r.URL != nil {
		rt.path = r.URL.Path
	}
}

// Follow is told of each copy of the request that a handler is about to get.
func (rt *Route) Follow(r *http.Request) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.request = r
	rt.pattern = r.Pattern
}

// Describe returns the method, and the pattern or else the path. A mux writes its pattern into the
// request with no lock, so that is read only if atRest says that no mux can be running.
func (rt *Route) Describe(atRest bool) string {
	rt.mu.Lock()
	request, pattern := rt.request, rt.pattern
	rt.mu.Unlock()
	if atRest && request != nil {
		pattern = request.Pattern
	}
	target := &url.URL{Path: rt.path}
	if pattern == "" && rt.mux != nil {
		_, pattern = rt.mux.Handler(&http.Request{Method: rt.method, Host: rt.host, URL: target})
	}
	if i := strings.IndexAny(pattern, " \t"); i >= 0 && !strings.Contains(pattern[:i], "/") {
		pattern = strings.TrimLeft(pattern[i:], " \t") // Drop its method, which for a HEAD is not the request's.
	}
	route := rt.method + " " + cmp.Or(pattern, target.EscapedPath())
	if len(route) > longestRoute {
		return strings.ToValidUTF8(route[:longestRoute], "") + "..."
	}
	return route
}
