package server

import (
	"cmp"
	"net/http"

	"github.com/greenhub/greenhub/internal/http/bridge"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// Handler returns a handler that runs each request through h as a greenlet of the caller's hub, and
// panics outside a hub. Give it to a net/http server that runs on plain goroutines; [HTTP] is
// cheaper, and needs no other server. A nil h means [http.DefaultServeMux]. That server's Shutdown
// waits natively for the handlers, so a greenlet must call it through hub.Offload.
//
// Reading the request body, Write, Flush, Hijack and the methods of [http.ResponseController] are
// blocking calls: they park only their caller, and do not count towards the Offload limit. Up to
// 32 KiB of a response is buffered, so a small one leaves the hub only once, when h returns.
//
// When the client goes away, the request's context ends and h runs on, as in net/http. To give up a
// wait then, wrap it in greenlet.WithContext, and answer with an error status if that fails: a bare
// return is an empty 200. An HTTP/1 client's leaving is seen only once its body has been read, and a
// half-close or a passed read deadline counts as leaving. The request's context also ends when h is killed.
//
// A cancelled body Read loses nothing. A cancelled Write or Flush aborts the response, so that the
// client does not take half a response for a whole one. So does a kill of h, unless h answers it
// with a status of 300 or more, or has written all of a declared Content-Length. If h is killed before
// any of its response has been sent, or the hub has ended, the answer is 503.
//
// Its ServeHTTP returns only once h has. When [Timeout] answers without h, the response is flushed at
// once, but net/http marks the end of an HTTP/2 stream, or of a body that middleware encodes, only then.
//
// Calls that fail let other greenlets run first, so a loop that ignores errors cannot freeze the hub.
//
// A panic in h continues in net/http, which logs it and drops the response. Its value is
// [http.ErrAbortHandler] if it was that, and otherwise a *hub.PanicError with h's stack.
//
// Hijack yields a connection whose calls park only their caller, and which h must close.
func Handler(h http.Handler) http.Handler {
	hub := core.CurrentHub()
	if hub == nil {
		panic("server: Handler called outside a hub; call it inside hub.Run, and pass the result out")
	}
	start := func(t *core.Task) error {
		t.Start()
		return nil
	}
	h = cmp.Or[http.Handler](h, http.DefaultServeMux)
	mux, _ := h.(*http.ServeMux)
	return &bridge.Handler{Hub: hub, Handler: h, Mux: mux, Start: start, Foreign: true, Stopping: func() bool { return false }}
}
