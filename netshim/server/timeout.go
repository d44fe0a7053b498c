package server

import (
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/cancel"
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
		t := core.Current()
		if !t.IsGreenlet() {
			panic("server: Timeout's handler called outside a greenlet; serve it with server.HTTP or server.Handler")
		}
		l := newTimeLimit(w, r)
		t.InRequest(&l.Request, r.Context(), func() { l.serve(t, d, h, r) })
		l.conclude()
	})
}

// A timeLimit is one request under Timeout, and the context that its handler gets. It holds all that
// the request needs, so that there is one allocation.
type timeLimit struct {
	cancel.Request
	inner    http.Request // The handler's copy of the request.
	deadline time.Time    // It is zero on a virtual clock.
	timer    core.Timer
	steps    int // How many steps have begun since the deadline. Only the timer uses this.

	outer    http.ResponseWriter
	header   http.Header // A copy of outer's header, from before the handler ran. It is nil if that was empty.
	answer   *h1.Answer  // It is nil under another server.
	liftable bool        // The connection may yet be hijacked.

	expired atomic.Bool
	begun   atomic.Bool // A final status has gone through the limitedWriter.
}

func newTimeLimit(w http.ResponseWriter, r *http.Request) *timeLimit {
	l := &timeLimit{outer: w}
	if header := w.Header(); len(header) > 0 {
		l.header = header.Clone()
	}
	l.answer, _ = r.Context().Value(h1.AnswerKey{}).(*h1.Answer)
	l.liftable = l.answer != nil && !l.answer.IsHijacked()
	return l
}

// Deadline shows the limit, until that is lifted.
func (l *timeLimit) Deadline() (time.Time, bool) {
	outer, ok := l.Request.Deadline()
	unlimited := l.deadline.IsZero() || l.lifted()
	outerIsEarlier := ok && outer.Before(l.deadline)
	if unlimited || outerIsEarlier {
		return outer, ok
	}
	return l.deadline, true
}

func (l *timeLimit) serve(t *core.Task, d time.Duration, h http.Handler, r *http.Request) {
	deadline := t.Now().Add(d)
	if !t.Hub().World().Virtual() { // A virtual deadline would be compared with the real time.
		l.deadline = deadline
	}
	l.timer.Init(t.Hub(), t.Site(), l)
	l.timer.ResetAt(deadline)
	defer l.timer.Stop()
	if r.Trailer == nil && len(r.TransferEncoding) > 0 {
		r.Trailer = http.Header{} // Otherwise the parser would give an undeclared trailer to r alone.
	}
	l.inner = *r.WithContext(l)
	inner := &l.inner
	defer func() { r.MultipartForm = inner.MultipartForm }() // The server then removes the form's files.
	if l.answer != nil {
		l.answer.Route.Follow(inner)
	}
	w := l.outer
	if l.behindMiddleware() {
		w = limitedWriter{l}
	}
	defer native.Reenter() // The handler may panic.
	h.ServeHTTP(w, inner)
	native.Reenter()
	// A library may have acted on the deadline before the timer fired.
	if !l.deadline.IsZero() && t.Reached(l.deadline) {
		l.expired.Store(true)
	}
}

func (l *timeLimit) behindMiddleware() bool { return l.answer != nil && !l.answer.Owns(l.outer) }

// Ring cancels the handler at the deadline, and after the last step has the server answer without it.
func (l *timeLimit) Ring() {
	if l.lifted() {
		return
	}
	if l.steps == 0 {
		l.expired.Store(true)
		l.Cancel(fault.ErrTimeout)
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

func (l *timeLimit) lifted() bool { return l.liftable && l.answer.IsHijacked() }

// timeIsUp also counts an outer limit for which the server has answered.
func (l *timeLimit) timeIsUp() bool {
	overtaken := l.answer != nil && l.answer.Overtaken()
	ranOut := l.expired.Load() && !l.lifted()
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
