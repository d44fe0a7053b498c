package server

import (
	"context"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/http/bridge"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// A handler whose time is up has answerSteps of answerStep to return with an answer of its own. Each
// step takes a pass of the hub, so however busy that is, the cancellation can travel up through the
// handler's greenlets, which takes a pass for each.
const (
	answerStep  = 2 * time.Millisecond
	answerSteps = 10
)

// Timeout returns a handler that gives h at most d for each request, or no limit if d is not
// positive. It is for a route under [HTTP] or [Handler], and unlike [http.TimeoutHandler] it
// leaves h on the hub and buffers nothing.
//
// Once d has passed, h's blocking calls fail with hub.ErrTimeout and the request's context ends.
// The client then gets what it would from a killed handler: 503, or an aborted response if some had
// been sent. If h has not returned 20 ms later, or ten passes of a hub too busy for that, the server
// answers without it, whatever it waits for. h's writes and body reads then fail with an error that
// matches both hub.ErrTimeout and [http.ErrHandlerTimeout].
//
// Middleware around Timeout is told of the 503 through its writer, once h has returned. h reaches
// such a writer through a wrapper, which has an Unwrap method.
//
// Hijacking the connection lifts the limit. Under another server, which cannot be asked whether the
// response has begun, it is always aborted, and only once h has returned.
func Timeout(d time.Duration, h http.Handler) http.Handler {
	if d <= 0 {
		return h
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !core.Current().IsGreenlet() {
			panic("server: Timeout's handler called outside a greenlet; serve it with server.HTTP or server.Handler")
		}
		l := &timeLimit{outer: w, header: w.Header().Clone(), request: r.Context()}
		l.answer, _ = r.Context().Value(h1.AnswerKey{}).(*h1.Answer)
		bridge.InScope(r.Context(), func(ctx context.Context, cancel func(error)) {
			l.Context = ctx
			l.cancel = cancel
			l.serve(d, h, r)
		})
		l.conclude()
	})
}

// A timeLimit is one request under Timeout, and the context that its handler gets.
type timeLimit struct {
	context.Context
	request  context.Context
	deadline time.Time // It is zero on a virtual clock.
	cancel   func(error)
	timer    *core.Timer
	steps    int // How many steps have begun since the deadline. Only the timer uses this.

	outer  http.ResponseWriter
	header http.Header // A copy of outer's header, from before the handler ran.
	answer *h1.Answer  // It is nil under another server.

	expired, lifted atomic.Bool
	begun           atomic.Bool // A final status has gone through the limitedWriter.
}

// Deadline shows the limit, until that is lifted.
func (l *timeLimit) Deadline() (time.Time, bool) {
	outer, ok := l.request.Deadline()
	unlimited := l.deadline.IsZero() || l.lifted.Load()
	outerIsEarlier := ok && outer.Before(l.deadline)
	if unlimited || outerIsEarlier {
		return outer, ok
	}
	return l.deadline, true
}

func (l *timeLimit) serve(d time.Duration, h http.Handler, r *http.Request) {
	t := core.Current()
	if !t.Hub().World().Virtual() { // A virtual deadline would be compared with the real time.
		l.deadline = t.Now().Add(d)
	}
	l.timer = t.Hub().NewTimer(t.Site(), l.step)
	l.timer.Reset(d)
	defer l.timer.Stop()
	if r.Trailer == nil && len(r.TransferEncoding) > 0 {
		r.Trailer = http.Header{} // Otherwise the parser would give an undeclared trailer to r alone.
	}
	inner := r.WithContext(l)
	defer func() { r.MultipartForm = inner.MultipartForm }() // The server then removes the form's files.
	if l.answer != nil {
		l.answer.OnHijack(l.lift)
		l.answer.Route.Follow(inner)
	}
	w := l.outer
	if l.behindMiddleware() {
		w = limitedWriter{l}
	}
	h.ServeHTTP(w, inner)
	// A library may have acted on the deadline before the timer fired.
	if !l.deadline.IsZero() && t.Reached(l.deadline) {
		l.expired.Store(true)
	}
}

func (l *timeLimit) behindMiddleware() bool { return l.answer != nil && !l.answer.Owns(l.outer) }

// step cancels the handler at the deadline, and after the last step has the server answer without it.
func (l *timeLimit) step() {
	if l.steps == 0 {
		l.expired.Store(true)
		l.cancel(fault.ErrTimeout)
	}
	switch {
	case l.answer == nil:
	case l.steps == answerSteps:
		l.answer.Overtake(l.header)
	default:
		l.steps++
		l.timer.Reset(answerStep)
	}
}

func (l *timeLimit) lift() {
	l.timer.Stop()
	l.lifted.Store(true)
}

// timeIsUp also counts an outer limit for which the server has answered.
func (l *timeLimit) timeIsUp() bool {
	overtaken := l.answer != nil && l.answer.Overtaken()
	ranOut := l.expired.Load() && !l.lifted.Load()
	return overtaken || ranOut
}

// conclude answers for a handler that has returned too late. It goes through the outer writer even
// if the server has answered already, so that middleware sees the status.
func (l *timeLimit) conclude() {
	switch {
	case !l.timeIsUp():
	case l.answer == nil:
		panic(http.ErrAbortHandler)
	case l.answer.Cut():
		clear(l.outer.Header())
		maps.Copy(l.outer.Header(), l.header)
		answerUnavailable(l.outer)
	case l.behindMiddleware():
		if status := l.answer.Replacement(); status != 0 {
			l.outer.WriteHeader(status)
		}
	}
}
