// Package bridge runs the requests of a net/http server as greenlets, which is how HTTP/2 is served.
package bridge

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// A Handler carries requests from net/http's goroutines into a hub.
type Handler struct {
	Hub      *core.Hub
	Handler  http.Handler
	Mux      *http.ServeMux         // the one that Handler passes each request to, if that is known
	Start    func(*core.Task) error // fails if the server has stopped
	Stopping func() bool            // responses are to ask the client not to use the connection again

	// ReadProgress and WriteProgress, unless zero, bound each wait for the client.
	ReadProgress, WriteProgress time.Duration
	// ReportPanics sends panics to the hub's error handler, and not to net/http's log.
	ReportPanics bool
	// Foreign says that the server is the program's own. Its middleware may reuse what a request
	// refers to once ServeHTTP returns, and its Shutdown waits for that, so the handler must end first.
	Foreign bool
}

func (b *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// It is not enough that the caller is a greenlet: in a patched build, net/http's own is one, and
	// lasts as long as the connection.
	t := core.Current()
	inOurHub := t.IsGreenlet() && t.Hub() == b.Hub
	if inOurHub && r.Context().Value(h1.AnswerKey{}) != nil {
		b.Handler.ServeHTTP(w, r) // an outer server has done the work
		return
	}
	x := newExchange(w, r, b)
	task := b.Hub.NewRequest(&x.answer, func() error {
		x.end.panicked = http.ErrAbortHandler // stands after runtime.Goexit, or if it outlives its hub
		parent := context.WithValue(r.Context(), h1.AnswerKey{}, &x.answer)
		core.Current().InRequest(&x.scope, parent, func() { b.run(x) })
		return nil
	})
	task.SuppressReport() // it has no failure of its own
	if b.Start(task) == nil {
		x.awaitHandler(task)
	}
	switch overtaken := x.answer.Settle(); {
	case overtaken && b.Foreign:
		defer awaitEnd(task) // an abort is a panic
		x.finishAtOnce()
	case overtaken:
		x.finish(ending{}) // the handler may still write to x.end
	default:
		if !task.Dead() || fault.IsKill(task.Err()) { // it never ran
			x.answer.Cut()
		}
		x.finish(x.end)
	}
}

func awaitEnd(task *core.Task) {
	_ = core.Shield(func() error { return wait.For(task, "server.Handler") }) // cannot fail behind a shield
}

// An ending is how a handler ended.
type ending struct {
	panicked error // what net/http's goroutine is to panic with
	form     interface{ RemoveAll() error }
}

// run calls the handler, in the request's greenlet and scope.
func (b *Handler) run(x *exchange) {
	outer := x.request
	x.inner = *outer.WithContext(&x.scope)
	r := &x.inner
	hasBody := outer.Body != nil && outer.Body != http.NoBody
	if hasBody {
		x.body.x = x
		r.Body = &x.body
		r.Trailer = outer.Trailer.Clone() // net/http fills its own in off the hub
	}
	x.answer.Route.Follow(r)
	ownForm := outer.MultipartForm
	defer func() {
		native.Reenter()
		overtaken := x.answer.Settle() // if so, net/http's goroutine has gone on, and will not read x.end
		reported := b.ReportPanics || overtaken
		switch crash := panicValue(recover()); {
		case crash == nil:
		case reported && !h1.IsAbort(crash):
			b.Hub.Report(fmt.Errorf("%s: %w", core.Current(), crash))
		default:
			x.end.panicked = crash
		}
		switch form := r.MultipartForm; {
		case form == nil || form == ownForm: // net/http cleans up only after its own Request
		case overtaken:
			_ = form.RemoveAll() // nobody is left to tell
		default:
			x.end.form = form
		}
	}()
	b.Handler.ServeHTTP((*response)(x), r)
	x.end.panicked = nil
	if core.Current().Cancelled() != nil {
		x.answer.Cut()
	}
	if hasBody {
		x.body.discard(false)
	}
}

// panicValue prepares what recover gave for a second panic on another goroutine.
func panicValue(recovered any) error {
	if recovered == nil {
		return nil
	}
	if h1.IsAbort(recovered) {
		return http.ErrAbortHandler
	}
	return fault.Panic(recovered)
}
