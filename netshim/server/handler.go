package server

import (
	"context"
	"errors"
	"net/http"
	"runtime/debug"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/fault"
	"github.com/greenhub/greenhub/internal/wait"
	"github.com/greenhub/greenhub/syncshim"
)

// Handler returns a handler that runs each request through h as a greenlet of the caller's hub, and
// panics outside a hub. Give it to a net/http server that runs on plain goroutines; [HTTP] does
// both. A nil h means [http.DefaultServeMux]. That server's Shutdown waits natively for the
// handlers, so a greenlet must call it through hub.Offload.
//
// Reading the request body, Write, Flush, Hijack and the methods of [http.ResponseController] are
// blocking calls: they park only their caller, and do not count towards the Offload limit. Up to
// 32 KiB of a response is buffered, so a small one leaves the hub only once, when h returns.
//
// When the client goes away, the request's context ends and h runs on, as in net/http. To give up a
// wait then, wrap it in greenlet.WithContext. An HTTP/1 client's leaving is seen only once its body
// has been read, and a half-close or a passed read deadline counts as leaving. The request's context
// also ends when h is killed.
//
// A cancelled body Read loses nothing. A cancelled Write or Flush aborts the response, so that the
// client does not take half a response for a whole one. So does a kill of h, unless h answers it
// with a status of 300 or more, or has written all of a declared Content-Length. If h is killed and
// has written nothing, or the hub has ended, the answer is 503.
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
	return newBridge(hub, h)
}

// A bridge carries requests from net/http's goroutines into a hub.
type bridge struct {
	hub      *core.Hub
	handler  http.Handler
	start    func(*job) error
	stopping func() bool         // responses are to ask the client not to use the connection again
	slots    *syncshim.Semaphore // nil means no limit
}

func newBridge(hub *core.Hub, h http.Handler) *bridge {
	if h == nil {
		h = http.DefaultServeMux
	}
	start := func(j *job) error {
		j.task.Start()
		return nil
	}
	return &bridge{hub: hub, handler: h, start: start, stopping: func() bool { return false }}
}

func (b *bridge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if t := core.Current(); t.IsGreenlet() && t.Hub() == b.hub {
		b.handler.ServeHTTP(w, r) // an outer bridge has done the work
		return
	}
	x := newExchange(w, r, b.stopping)
	var end ending
	task := b.hub.NewTask(func() error {
		if b.slots != nil {
			if err := b.slots.Acquire(); err != nil {
				return err
			}
			defer b.slots.Release()
		}
		end = b.run(x, r)
		return nil
	})
	task.Dismiss() // net/http hears of it
	err := b.start(&job{task: task, release: func() {}})
	if err == nil {
		_ = core.Shield(func() error { return wait.For(task, "server.Handler") }) // cannot fail behind a shield
		err = task.Err()
	}
	switch {
	case err == nil:
		x.finish(end)
	case fault.IsKill(err), errors.Is(err, errStopped): // it never ran
		x.finish(ending{cancelled: true})
	default: // it called runtime.Goexit, or outlived its hub
		x.finish(ending{panicked: http.ErrAbortHandler})
	}
}

// An ending is how a handler ended.
type ending struct {
	cancelled bool  // by a kill
	panicked  error // what net/http's goroutine is to panic with
	form      interface{ RemoveAll() error }
}

// run is the request's greenlet.
func (b *bridge) run(x *exchange, outer *http.Request) (end ending) {
	t := core.Current()
	_ = core.WithContext(context.WithoutCancel(outer.Context()), func() error { // for its values
		ctx, release := newRequestContext(outer.Context(), t.Context())
		defer release()
		r := outer.WithContext(ctx)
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
	return &hub.PanicError{Value: recovered, Stack: debug.Stack()}
}
