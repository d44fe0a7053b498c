package server

import (
	"errors"
	"net/http"
	"runtime/debug"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/sched"
)

// Handler returns a handler that runs each request through h as a greenlet of the caller's hub, and
// panics outside a hub. Give it to a net/http server that runs on plain goroutines; [ServeHTTP] does
// both. A nil h means [http.DefaultServeMux].
//
// Reading the request body, Write, Flush, Hijack and the methods of [http.ResponseController] are
// blocking calls: they park only their caller, and do not count towards the Offload limit. Up to
// 32 KiB of a response is buffered, so a small one leaves the hub only once, when h returns.
//
// When the client goes away, h is cancelled as if by greenlet.WithContext; as in net/http, an
// HTTP/1 client's leaving is seen only once its body has been read, and a half-close or a passed
// read deadline counts as leaving. The request's context also ends when h is killed.
//
// A cancelled body Read loses nothing. A cancelled Write or Flush aborts the response, as does a
// kill that comes after h began to answer, so that the client does not take half a response for a
// whole one. If h is cancelled and has written nothing, or the hub has ended, the answer is 503.
//
// A panic in h continues in net/http, which logs it and drops the response. Its value is
// [http.ErrAbortHandler] if it was that, and otherwise a *hub.PanicError with h's stack.
//
// Hijack yields a connection whose calls park only their caller, and which h must close.
func Handler(h http.Handler) http.Handler {
	hub := sched.CurrentHub()
	if hub == nil {
		panic("server: Handler called outside a hub; call it inside hub.Run, and pass the result out")
	}
	return newBridge(hub, h)
}

// A bridge carries requests from net/http's goroutines into a hub.
type bridge struct {
	hub      *sched.Hub
	handler  http.Handler
	crew     crew
	draining atomic.Bool // responses ask the client not to use the connection again
}

func newBridge(hub *sched.Hub, h http.Handler) *bridge {
	if h == nil {
		h = http.DefaultServeMux
	}
	return &bridge{hub: hub, handler: h}
}

func (b *bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if t := sched.Current(); t.IsGreenlet() && t.Hub() == b.hub {
		b.handler.ServeHTTP(w, r) // an outer bridge has done the work
		return
	}
	x := newExchange(w, &b.draining)
	var end ending
	task := b.hub.NewTask(func() error {
		end = b.run(x, r)
		return nil
	})
	task.Claim()
	err := b.crew.start(&worker{task: task}, 0)
	if err == nil {
		_ = sched.Shield(func() error { return task.Wait("server.Handler") }) // cannot fail behind a shield
		err = task.Err()
	}
	switch {
	case err == nil:
		x.finish(end)
	case sched.IsKill(err): // it never ran
		x.finish(ending{cancelled: true})
	default: // it called runtime.Goexit, or outlived its hub
		x.finish(ending{panicked: http.ErrAbortHandler})
	}
}

// An ending is how a handler ended.
type ending struct {
	cancelled bool  // by a kill or by the request's context
	killed    bool  // by a kill
	panicked  error // what net/http's goroutine is to panic with
	form      interface{ RemoveAll() error }
}

// run is the request's greenlet.
func (b *bridge) run(x *exchange, outer *http.Request) (end ending) {
	t := sched.Current()
	_ = sched.WithContext(outer.Context(), func() error {
		r := outer.WithContext(t.Context())
		if outer.Body != nil && outer.Body != http.NoBody {
			r.Trailer = outer.Trailer.Clone() // net/http fills its own in off the hub
			r.Body = &requestBody{x: x, outer: outer, inner: r}
		}
		defer func() {
			end.panicked = panicValue(recover())
			end.cancelled = t.Cancelled() != nil
			if r.MultipartForm != nil && r.MultipartForm != outer.MultipartForm {
				end.form = r.MultipartForm // net/http cleans up only after its own Request
			}
		}()
		b.handler.ServeHTTP((*response)(x), r)
		return nil
	})
	end.killed = t.Cancelled() != nil
	return end
}

// panicValue prepares what recover gave for a second panic on another goroutine.
func panicValue(recovered any) error {
	if recovered == nil {
		return nil
	}
	if err, ok := recovered.(error); ok && errors.Is(err, http.ErrAbortHandler) {
		return http.ErrAbortHandler
	}
	return &sched.PanicError{Value: recovered, Stack: debug.Stack()}
}
