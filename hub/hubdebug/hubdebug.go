// Package hubdebug shows what hubs are doing, over HTTP, in the manner of
// net/http/pprof.
//
//	go http.ListenAndServe("127.0.0.1:6060", hubdebug.Handler())
//
// It is read-only and listens nowhere by itself. Names and stacks say a lot about
// a program, so serve it only where you would serve pprof.
package hubdebug

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/greenhub/greenhub/hub"
)

// Handler serves the counters and greenlets of the given hubs, or with none of
// every running hub. The answer is a page, or with ?format=json a list of
// [hub.Dump] values, in which durations are nanoseconds.
//
// Served from a plain goroutine, it works while a hub is stalled. In a patched build,
// where a greenlet's go statement makes a greenlet, an [http.Server] that runs nothing
// but this handler moves to plain goroutines by itself. With a mux, a hook or a wrapped
// listener, such as TLS's, it stays on the hub unless monkey.Go starts it. A page that a
// greenlet served says so.
//
// Each request takes a [hub.Hub.Dump], which briefly stops the process.
func Handler(hubs ...*hub.Hub) http.Handler {
	if slices.Contains(hubs, nil) {
		panic("hubdebug: Handler was given a nil hub; call hub.Current inside hub.Run, or give none to show all")
	}
	return handler(slices.Clone(hubs))
}

type handler []*hub.Hub

// GreenhubDebugPage is how the patched net/http knows this handler.
func (handler) GreenhubDebugPage() {}

func (hubs handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "hubdebug is read-only; use GET", http.StatusMethodNotAllowed)
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// A write fails only when the client has gone, so nobody is left to tell.
	switch r.URL.Query().Get("format") {
	case "", "html":
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
		_ = page.Execute(w, pageView{Hubs: hubs.views(), ServedOnHub: hub.Current() != nil})
	case "json":
		w.Header().Set("Content-Type", "application/json")
		dumps := []hub.Dump{}
		for _, h := range hubs.resolve() {
			dumps = append(dumps, h.Dump())
		}
		_ = json.NewEncoder(w).Encode(dumps)
	default:
		http.Error(w, "unknown format; use html or json", http.StatusBadRequest)
	}
}

func (hubs handler) resolve() []*hub.Hub {
	if len(hubs) == 0 {
		return hub.All()
	}
	return hubs
}
