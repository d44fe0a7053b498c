package server

import (
	"context"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/fault"
	"github.com/greenhub/greenhub/internal/http1"
	"github.com/greenhub/greenhub/internal/httpbridge"
)

// Timeout returns a handler that gives h at most d for each request, or no limit if d is not
// positive. It is for a route under [HTTP] or [Handler], and unlike [http.TimeoutHandler] it
// leaves h on the hub and buffers nothing.
//
// Once d has passed, h's blocking calls fail with hub.ErrTimeout and the request's context ends.
// The client then gets what it would from a killed handler: 503, or an aborted response if some had
// been sent. Hijacking the connection lifts the limit. Under another server, which cannot be asked
// whether the response has begun, it is always aborted.
func Timeout(d time.Duration, h http.Handler) http.Handler {
	if d <= 0 {
		return h
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t := core.Current()
		if !t.IsGreenlet() {
			panic("server: Timeout's handler called outside a greenlet; serve it with server.HTTP or server.Handler")
		}
		answer, _ := r.Context().Value(http1.AnswerKey{}).(*http1.Answer)
		header, expired := w.Header().Clone(), false
		httpbridge.InScope(r.Context(), func(ctx context.Context, cancel func(error)) {
			limited := &limitedContext{Context: ctx, request: r.Context()}
			if !t.Hub().World().Virtual() { // it would be compared with the real time
				limited.deadline = t.Now().Add(d)
			}
			timer := t.Hub().NewTimer(t.Site(), func() { expired = true; cancel(fault.ErrTimeout) })
			timer.Reset(d)
			defer timer.Stop()
			if answer != nil {
				answer.OnHijack(func() { timer.Stop(); limited.lifted.Store(true) })
			}
			if r.Trailer == nil && len(r.TransferEncoding) > 0 {
				r.Trailer = http.Header{} // or the parser would give an undeclared trailer to r alone
			}
			inner := r.WithContext(limited)
			defer func() { r.MultipartForm = inner.MultipartForm }() // for the server to remove its files
			h.ServeHTTP(w, inner)
			// A library may have acted on the deadline before the timer fired.
			if deadline := limited.deadline; !deadline.IsZero() && !t.Now().Before(deadline) {
				expired = true
			}
			expired = expired && !limited.lifted.Load()
		})
		switch {
		case !expired:
		case answer == nil:
			panic(http.ErrAbortHandler)
		case answer.Cut(): // through w, so that middleware sees the status
			clear(w.Header())
			maps.Copy(w.Header(), header)
			answerUnavailable(w)
		}
	})
}

// A limitedContext shows the deadline of a Timeout, until that is lifted.
type limitedContext struct {
	context.Context
	request  context.Context
	deadline time.Time // zero on a virtual clock
	lifted   atomic.Bool
}

func (c *limitedContext) Deadline() (time.Time, bool) {
	outer, ok := c.request.Deadline()
	if c.deadline.IsZero() || c.lifted.Load() || ok && outer.Before(c.deadline) {
		return outer, ok
	}
	return c.deadline, true
}
