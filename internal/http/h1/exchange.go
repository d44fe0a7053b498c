package h1

import (
	"io"
	"net/http"
	"runtime/debug"

	"github.com/greenhub/greenhub/internal/sched/core"
)

func newResponse(c *Conn, r *http.Request) *response {
	w := &response{c: c, request: r, header: http.Header{}, last: c.ambiguous}
	w.ctx.Context = c.Context
	w.ctx.conn = c
	w.body.w = w
	*r = *r.WithContext(&w.ctx) // It is changed in place, since the parser puts the trailer in r.
	w.ctx.answer.Responder = w
	w.ctx.answer.Route.Init(r, c.Server.Mux)
	w.ctx.answer.Route.Follow(r)

	// These are noted now, since the handler may change r.
	connection := first(r.Header, "Connection")
	w.isHead = r.Method == http.MethodHead
	w.http11 = r.ProtoAtLeast(1, 1)
	w.asksToClose = r.Close || hasToken(connection, "close")
	w.asksToKeep = !w.http11 && !r.Close && hasToken(connection, "keep-alive")
	if r.Body == http.NoBody {
		w.body.ended.Store(true)
		c.watch(&w.ctx)
		return w
	}
	w.body.parsed = r.Body
	w.body.left = r.ContentLength
	r.Body = &w.body
	if r.ContentLength < 0 {
		w.body.parsed = &chunks{c: c, parser: w.body.parsed}
	}
	w.expectsContinue = w.http11 && hasToken(first(r.Header, "Expect"), "100-continue")
	w.body.owesContinue.Store(w.expectsContinue)
	return w
}

// serve runs the request in a greenlet of its own, completes the response, and reports
// whether the connection can carry another.
func (w *response) serve() (reusable bool) {
	c := w.c
	w.buffers = outputs.Get().(*buffers)
	defer w.release() // This runs even after runtime.Goexit.
	t := c.host.Hub().NewRequest(&w.ctx.answer, w.handle)
	c.Server.NewRequest(t)
	t.Scopes().SetContext(c.values)
	t.RunInline("its request", w.ctx.killed)
	if w.awaitFinisher() {
		return false
	}
	w.endOtherCalls()
	if c.hijacked || w.crashed {
		return false
	}
	return w.conclude(w.quota.Met())
}

// handle is the request's greenlet.
func (w *response) handle() error {
	c := w.c
	r := w.request
	t := core.Current()
	c.Owner.SetRequest(t)
	if c.host.Cancelled() != nil { // Whoever killed the connection came too early to see t.
		w.ctx.answer.Cut()
		return nil
	}
	w.crashed = true
	defer func() {
		if !w.crashed {
			return
		}
		recovered := recover()
		switch {
		case recovered == nil, IsAbort(recovered): // A runtime.Goexit goes on by itself.
		case c.Server.Config.ErrorLog != nil:
			c.Server.logf("http: panic serving %v: %v\n%s", c.remote, recovered, debug.Stack())
		default:
			panic(recovered) // The stack is still the handler's.
		}
	}()
	expect := first(r.Header, "Expect")
	generalOptions := r.RequestURI == "*" && r.Method == http.MethodOptions
	switch {
	case expect != "" && !hasToken(expect, "100-continue"):
		w.header.Set("Connection", "close")
		w.WriteHeader(http.StatusExpectationFailed)
	case generalOptions && !c.Server.Config.DisableGeneralOptionsHandler:
		w.header.Set("Content-Length", "0")
		_, err := io.CopyN(io.Discard, r.Body, readSize+1)
		w.last = w.last || err == nil
	default:
		c.Server.Handler.ServeHTTP(w, r)
	}
	w.crashed = false
	return nil
}

func (w *response) release() {
	if w.finisher != nil || !w.finished { // Only the baton's holder sets these, so no lock is needed.
		w.awaitFinisher()
		w.endOtherCalls()
	}
	w.c.Owner.SetRequest(nil)
	w.noteCutOff()
	if form := w.request.MultipartForm; form != nil {
		_ = form.RemoveAll() // Nobody is left to tell of a failure.
	}
	if cap(w.out) <= 2*flushSize {
		w.emptyBuffers()
		outputs.Put(w.buffers)
	}
	w.buffers = nil
}
