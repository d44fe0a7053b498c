package h1

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"runtime/debug"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

func newResponse(c *Conn, r *http.Request) *response {
	w := &response{c: c, request: r, header: http.Header{}, last: c.ambiguous}
	w.ctx.Context, w.ctx.conn, w.body.w = c.Context, c, w
	*r = *r.WithContext(&w.ctx) // in place, since the parser puts the trailer in r
	w.ctx.answer.Responder = w
	w.ctx.answer.Route.Init(r, c.Server.Mux)
	w.ctx.answer.Route.Follow(r)

	// The handler may change r.
	connection := first(r.Header, "Connection")
	w.head, w.modern = r.Method == http.MethodHead, r.ProtoAtLeast(1, 1)
	w.asksToClose = r.Close || hasToken(connection, "close")
	w.asksToKeep = !w.modern && !r.Close && hasToken(connection, "keep-alive")
	if r.Body == http.NoBody {
		w.body.ended.Store(true)
		c.watch(&w.ctx)
		return w
	}
	w.body.parsed, w.body.left, r.Body = r.Body, r.ContentLength, &w.body
	if r.ContentLength < 0 {
		w.body.parsed = &chunks{c: c, parser: w.body.parsed}
	}
	w.expects = w.modern && hasToken(first(r.Header, "Expect"), "100-continue")
	w.body.invited.Store(w.expects)
	return w
}

// serve runs the request in a greenlet of its own, completes the response, and reports
// whether the connection can carry another.
func (w *response) serve() (reusable bool) {
	c := w.c
	w.buffers = outputs.Get().(*buffers)
	defer w.release() // even after runtime.Goexit
	t := c.hub.NewTask(w.handle)
	c.Server.NewRequest(t)
	t.Scopes().SetContext(c.values)
	t.SetRequest(&w.ctx.answer)
	t.RunInline("its request", w.ctx.killed)
	if w.awaitStandIn() {
		return false
	}
	w.dismissCallers()
	if c.hijacked || w.crashed {
		return false
	}
	return w.conclude(w.quota.Met())
}

// conclude sends, replaces or aborts the response, and reports whether the connection can carry another.
func (w *response) conclude(whole bool) (reusable bool) {
	switch w.ctx.answer.Verdict(w.sent, whole, w.err != nil) {
	case Abort:
		return false
	case Replace:
		w.replace()
	case Send:
	}
	return w.finish()
}

// handle is the request's greenlet.
func (w *response) handle() error {
	c, r, t := w.c, w.request, core.Current()
	c.Request.Store(t)
	if c.host.Cancelled() != nil { // its killer came too early to see t
		w.ctx.answer.Cut()
		return nil
	}
	w.crashed = true
	defer func() {
		if !w.crashed {
			return
		}
		switch recovered := recover(); {
		case recovered == nil, IsAbort(recovered): // runtime.Goexit goes on by itself
		case c.Server.Config.ErrorLog != nil:
			c.Server.logf("http: panic serving %v: %v\n%s", c.remote, recovered, debug.Stack())
		default:
			panic(recovered) // the stack is still the handler's
		}
	}()
	switch expect := first(r.Header, "Expect"); {
	case expect != "" && !hasToken(expect, "100-continue"):
		w.header.Set("Connection", "close")
		w.WriteHeader(http.StatusExpectationFailed)
	case r.RequestURI == "*" && r.Method == http.MethodOptions && !c.Server.Config.DisableGeneralOptionsHandler:
		w.header.Set("Content-Length", "0")
		_, err := io.CopyN(io.Discard, r.Body, readSize+1)
		w.last = w.last || err == nil
	default:
		c.Server.Handler.ServeHTTP(w, r)
	}
	w.crashed = false
	return nil
}

// dismissCallers ends the request's context and the calls that the handler has left to other
// greenlets, and refuses new ones. From then on the response is the connection's alone.
func (w *response) dismissCallers() {
	c := w.c
	w.ctx.end(context.Canceled)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watcher = nil
	w.gate.Close()
	writesBy := c.writes.by
	if w.gate.Taken() && !c.hijacked {
		w.torn = ErrFinished
		_ = c.writes.impose(c.Conn, longAgo) // if it is closed, the call ends anyway
	}
	w.dismissReader()
	c.awaitLeaving(&w.gate)
	w.finished, c.writes.by = true, writesBy
	w.err = cmp.Or(w.err, w.torn)
}

// dismissReader closes the body, and ends a read that is under way. The caller holds c.mu.
func (w *response) dismissReader() {
	c := w.c
	w.body.gate.Close()
	if w.body.gate.Taken() {
		_ = c.reads.impose(c.Conn, longAgo) // if it is closed, the call ends anyway
		c.awaitLeaving(&w.body.gate)
	}
}

// replace puts a 503 in the place of a response of which nothing has been sent.
func (w *response) replace() {
	status, header, body := w.ctx.answer.Substitute()
	w.reply, w.err = reply{}, nil
	w.out, w.pending = w.out[:0], w.pending[:0]
	w.chooseWith(status, header)
	_, _ = write(w, body) // it is only buffered
}

// finish sends the rest of the response, and reports whether the connection can carry another.
func (w *response) finish() (reusable bool) {
	c := w.c
	w.choose(http.StatusOK)
	w.commit(nil)
	w.endBody()
	w.ended = true
	_ = w.send() // w.err has the outcome
	if w.err != nil && core.Current().Cancelled() != nil {
		_, _ = core.Timeout(FlushTime, true, w.send) // likewise
		return false
	}
	if w.err != nil {
		return false
	}
	short := !w.head && bodyAllowed(w.status) && w.quota.sized && !w.quota.Met()
	switch b := &w.body; {
	case w.last || short:
	case b.ended.Load():
		return true
	case b.discardable():
		return c.discard(b.parsed, c.Server.Progress)
	}
	w.linger(w.endsAtClose || short)
	return false
}

// linger lets the client finish sending before the connection closes. needsEOF says that only the
// close can tell the client that the response is over.
func (w *response) linger(needsEOF bool) {
	c, b := w.c, &w.body
	if b.ended.Load() && c.in.Buffered() == 0 {
		return
	}
	silence := c.Server.Progress
	waitsForClose := CloseWrite(c.Conn) != nil && needsEOF
	overdue := b.stalled && errors.Is(c.readErr, os.ErrDeadlineExceeded)
	if b.ended.Load() || waitsForClose || overdue {
		silence = lingerTime
	}
	c.discard(c.in, silence)
}

// noteCutOff asks for a reset if a close would make an unfinished response look whole.
func (w *response) noteCutOff() {
	unfinished := w.sent && (!w.ended || w.err != nil)
	if w.endsAtClose && unfinished {
		w.c.cutOff = true
	}
}

func (w *response) release() {
	if w.standIn != nil || !w.finished { // only the baton's holder sets them
		w.awaitStandIn()
		w.dismissCallers()
	}
	w.c.Request.Store(nil)
	w.noteCutOff()
	if form := w.request.MultipartForm; form != nil {
		_ = form.RemoveAll() // nobody is left to tell
	}
	if cap(w.out) <= 2*flushSize {
		w.out, w.pending = w.out[:0], w.pending[:0]
		outputs.Put(w.buffers)
	}
	w.buffers = nil
}

// enter takes the turn at one of a response's gates, which leave gives up.
func (c *Conn) enter(g *wait.Gate, reason string) error {
	call := wait.Call{Task: core.Current(), Lock: &c.mu, Reason: reason, Kind: core.Outside}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := g.Enter(&call, nil)
	if err != nil {
		c.leaving.WakeAll() // it may have been handed the turn, and passed that on
	}
	return err
}

// tryEnter is enter, if that need not wait.
func (c *Conn) tryEnter(g *wait.Gate) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !g.Taken() && g.Enter(&wait.Call{}, nil) == nil
}

func (c *Conn) leave(g *wait.Gate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g.Leave()
	c.leaving.WakeAll()
}

// awaitLeaving waits for the turn at a closed gate to be given up. The caller holds c.mu.
func (c *Conn) awaitLeaving(g *wait.Gate) {
	free := func() bool { return !g.Taken() }
	_ = c.leaving.Until(&c.mu, "the request's other greenlets", core.Outside|core.Shielded, free) // shielded
}
