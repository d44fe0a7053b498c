package bridge

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

const (
	// checks bounds how often, within its limit, a stream that waits for its connection looks at the time.
	checks = 60
	// mostMeasured is the longest HTTP/2 body whose length net/http declares by itself.
	mostMeasured = 4 << 10
)

var longAgo = time.Unix(1, 0)

// An exchange is one request and its response, seen from both sides of the bridge.
//
// net/http's writer and body block natively, so the hub never touches them. Plain goroutines call them,
// with buffers of their own. A cancelled caller can therefore just leave a call behind; finish
// interrupts those that are left.
type exchange struct {
	outer    http.ResponseWriter
	request  *http.Request // net/http's
	stopping func() bool
	answer   h1.Answer
	stalled  atomic.Bool // a body read was given up, and the body has not ended since
	header   http.Header // the handler's; net/http gets copies
	watch    core.Watch  // for the end of the handler's greenlet

	mu       native.Mutex         // guards the rest, and the requestBody
	calls    int                  // under way
	finisher wait.Queue[struct{}] // woken when there are none
	crash    error                // the first panic in one
	finished bool                 // the handler has ended or been overtaken, so none may start
	awaiting wait.Queue[struct{}] // woken when it has

	reading, sending direction

	head        head // status is 0 until the handler chooses one
	headSent    bool // a call has taken head
	superfluous int  // the status of a WriteHeader that came too late
	quota       h1.Quota
	buffered    []byte // body that no call has taken
	broken      error  // why nothing more can be written
	torn        bool   // a cancellation cut a write short
	hijacked    bool
}

// A direction is the body or the response. Callers take turns, and wait at the gate for its call.
type direction struct {
	wait.Gate
	limit time.Duration // for each call; zero for none
	link  *link         // whose waits do not count towards limit; may be nil
	busy  bool          // a call into net/http is under way, on a goroutine of its own
	err   error         // of the last one
}

// A head is a status and the header as it was when the status was chosen.
type head struct {
	status int
	header http.Header
}

func newExchange(w http.ResponseWriter, r *http.Request, b *Handler) *exchange {
	x := &exchange{outer: w, request: r, stopping: b.Stopping, header: w.Header().Clone()}
	x.answer.Responder = (*response)(x)
	x.answer.Route.Init(r, b.Mux)
	x.reading.limit, x.sending.limit = b.ReadProgress, b.WriteProgress
	x.sending.link, _ = r.Context().Value(linkKey{}).(*link)
	if x.header == nil {
		x.header = http.Header{}
	}
	return x
}

// launch starts d's call. The caller holds mu, and has seen that x is not finished.
func (x *exchange) launch(d *direction, call func() error) {
	d.busy = true
	x.calls++
	native.Go(func() {
		err := http.ErrAbortHandler // stands if call panics
		defer func() {
			crash := panicValue(recover())
			x.mu.Lock()
			defer x.mu.Unlock()
			d.busy, d.err, x.crash = false, err, cmp.Or(x.crash, crash)
			d.Wake()
			x.calls--
			if x.calls == 0 {
				x.finisher.WakeFirst()
			}
		}()
		err = call()
	})
}

// caller describes the calling task to a gate.
func (x *exchange) caller(reason string) *wait.Call {
	return &wait.Call{Task: core.Current(), Lock: &x.mu, Reason: reason, Kind: core.Outside}
}

// await parks the holder of d's turn until d's call has returned. The caller holds mu.
func (x *exchange) await(d *direction, reason string) error {
	c := x.caller(reason)
	c.Kind |= core.Switch // whether others run must not hang on a race between threads
	began, waited := c.Task.Now(), d.link.waited()
	defer func() { _ = d.SetDeadline(time.Time{}) }() // if it is closed, nobody waits again
	for d.busy {
		var deadline time.Time
		if d.limit > 0 {
			now := c.Task.Now()
			left := d.limit - now.Sub(began) + d.link.waited() - waited
			if left <= 0 {
				return os.ErrDeadlineExceeded
			}
			deadline = now.Add(max(left, d.limit/checks))
		}
		if err := d.SetDeadline(deadline); err != nil {
			return err
		}
		if err := d.CheckUntimed(d.Park(c)); err != nil {
			return err
		}
	}
	return nil
}

// awaitHandler waits until the handler's greenlet has ended or been overtaken.
func (x *exchange) awaitHandler(task *core.Task) {
	if !x.watch.Start(task, x) {
		return
	}
	_ = core.Shield(func() error { // cannot fail behind a shield
		x.mu.Lock()
		defer x.mu.Unlock()
		return x.awaiting.Until(&x.mu, "server.Handler", core.Outside, func() bool { return x.finished || task.Dead() })
	})
}

// Ended is told of the end of the handler's greenlet.
func (x *exchange) Ended(*core.Task) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.awaiting.WakeFirst()
}

// finish completes the response on net/http's goroutine, once the handler has ended or been overtaken.
func (x *exchange) finish(end ending) {
	if end.form != nil {
		defer end.form.RemoveAll() //nolint:errcheck // nobody is left to tell
	}
	defer x.sending.link.restore(&x.sending)
	torn := x.endCalls()
	verdict := x.answer.Verdict(x.headSent, x.quota.Met(), torn)
	if crash := cmp.Or(end.panicked, x.crash); crash != nil {
		x.abort(crash)
	}
	switch {
	case x.hijacked:
	case verdict == h1.Abort:
		x.abort(http.ErrAbortHandler)
	case verdict == h1.Replace:
		x.replace()
	case x.head.status == 0:
		x.setHeader(x.header) // the status is left to net/http, or to a middleware on the way there
		x.askToClose()
	default:
		if !x.headSent {
			x.declareLength()
			x.writeHead(x.head)
		}
		if x.superfluous != 0 {
			x.outer.WriteHeader(x.superfluous) // for net/http to log
		}
		x.writeRest()
		if !x.answer.Overtaken() { // or else the handler may still be changing it
			x.setHeader(x.header) // for the trailers
		}
	}
}

// finishAtOnce is finish for an overtaken handler, when net/http will not get its goroutine back
// until that has ended. It does for the client what net/http would do then.
func (x *exchange) finishAtOnce() {
	control := http.NewResponseController(x.outer)
	aborted := true
	defer func() {
		if !aborted {
			return
		}
		_ = control.SetWriteDeadline(longAgo) // resets an HTTP/2 stream
		if conn, _, err := control.Hijack(); err == nil {
			_ = conn.Close()
		}
	}()
	x.stalled.Store(true) // the client's next request must take another connection
	x.finish(ending{})
	aborted = false
	if !x.hijacked {
		_ = control.Flush() // net/http deals with a client that has gone
	}
}

// replace answers in the place of a response of which net/http has seen nothing.
func (x *exchange) replace() {
	status, header, body := x.answer.Substitute()
	maps.Copy(x.outer.Header(), header)
	encoded := x.outer.Header().Get("Content-Encoding") != "" // by a middleware on the way to net/http
	if encoded || !x.answer.Overtaken() {                     // the length only serves a client that cannot wait for the end
		x.outer.Header().Del("Content-Length")
	}
	x.askToClose()
	x.outer.WriteHeader(status)
	_, _ = io.WriteString(x.outer, body) // net/http deals with a client that has gone
}

// mustFlush reports whether the rest of the body is to be sent under the limit. net/http deals with a
// client that has gone, but would wait for ever for one that gives a stream no room.
func (x *exchange) mustFlush() bool {
	return x.sending.limit > 0 && (x.headSent || len(x.buffered) > 0)
}

// declareLength keeps a flush from costing a short response the length that net/http would give it.
func (x *exchange) declareLength() {
	_, chosen := x.head.header["Content-Length"]
	if x.mustFlush() && !chosen && len(x.buffered) <= mostMeasured {
		x.head.header.Set("Content-Length", strconv.Itoa(len(x.buffered)))
	}
}

// writeRest passes on what the handler left buffered.
func (x *exchange) writeRest() {
	if !x.mustFlush() {
		if len(x.buffered) > 0 {
			_, _ = x.outer.Write(x.buffered)
		}
		return
	}
	control := http.NewResponseController(x.outer)
	last := &direction{limit: x.sending.limit, link: x.sending.link}
	x.mu.Lock()
	x.launch(last, func() error {
		_, _ = x.outer.Write(x.buffered)
		return control.Flush()
	})
	err := core.Shield(func() error { return x.await(last, "server.HTTP, for the client") })
	x.mu.Unlock()
	if err != nil {
		_ = control.SetWriteDeadline(longAgo) // resets the stream
		x.awaitCalls()
	}
}

// awaitCalls waits until no call is under way.
func (x *exchange) awaitCalls() {
	x.mu.Lock()
	defer x.mu.Unlock()
	_ = x.finisher.Until(&x.mu, "server.Handler, for net/http", core.Outside|core.Shielded, func() bool { return x.calls == 0 })
}

// abort panics, which has net/http close the connection. Where that close would mark the end of a
// body that has begun, it resets the connection first.
func (x *exchange) abort(cause error) {
	unchunked := !x.request.ProtoAtLeast(1, 1) || x.head.header.Get("Transfer-Encoding") == "identity"
	if x.request.ProtoMajor == 1 && unchunked && x.headSent && !x.hijacked {
		control := http.NewResponseController(x.outer)
		_ = control.SetWriteDeadline(longAgo) // Hijack flushes, and must not wait for the client
		if conn, _, err := control.Hijack(); err == nil {
			h1.Reset(conn)
			_ = conn.Close()
		}
	}
	panic(cause)
}

// refuseCalls fails the handler's calls, waiting or yet to come. The caller holds mu.
func (x *exchange) refuseCalls() {
	x.finished = true
	x.torn = x.torn || x.sending.Taken()
	x.reading.Close()
	x.sending.Close()
}

// endCalls ends the calls, after which nobody else changes x. It reports whether the response may be
// incomplete.
func (x *exchange) endCalls() (torn bool) {
	x.mu.Lock()
	x.refuseCalls()
	reading, sending, torn := x.reading.busy, x.sending.busy, x.torn
	x.mu.Unlock()

	// Behind a middleware that hides deadlines, the calls end only when the client lets them.
	if reading {
		_ = http.NewResponseController(x.outer).SetReadDeadline(longAgo)
	}
	if sending {
		x.sending.link.restore(&x.sending) // nobody wants the call any more
		_ = http.NewResponseController(x.outer).SetWriteDeadline(longAgo)
	}
	x.awaitCalls()
	if reading {
		forbidReuse(x.outer)
	}
	return torn
}

// forbidReuse makes net/http close an HTTP/1 connection after this response, even if the header has
// been sent. An interrupted read cancels the connection's context, and leaves body behind that would
// be taken for the next request. Overrunning a MaxBytesReader is the only public way to ask.
func forbidReuse(w http.ResponseWriter) {
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			break
		}
		w = wrapper.Unwrap()
	}
	_, _ = http.MaxBytesReader(w, io.NopCloser(strings.NewReader("x")), 0).Read(make([]byte, 1))
}

// writeHead, like the two below, runs off the hub.
func (x *exchange) writeHead(h head) {
	x.setHeader(h.header)
	if h.status == http.StatusRequestEntityTooLarge && x.request.ProtoMajor == 1 && x.request.ContentLength != 0 {
		forbidReuse(x.outer) // the handler's http.MaxBytesReader cannot reach net/http's writer
	}
	if h.status >= http.StatusOK {
		x.askToClose()
	}
	x.outer.WriteHeader(h.status)
}

func (x *exchange) setHeader(header http.Header) {
	outer := x.outer.Header()
	clear(outer)
	maps.Copy(outer, header)
}

// askToClose sends a client elsewhere during a shutdown. HTTP/2 turns the header into a GOAWAY.
//
// It also gives up on a stalled HTTP/1 upload: to reuse the connection, net/http would wait for the
// rest of the body before it sent the head.
func (x *exchange) askToClose() {
	if x.stopping() || x.stalled.Load() && x.request.ProtoMajor == 1 {
		x.outer.Header().Set("Connection", "close")
	}
}
