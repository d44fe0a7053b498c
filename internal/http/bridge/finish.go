package bridge

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"strconv"

	"github.com/greenhub/greenhub/internal/http/h1"
)

// maxDeclaredLength is the longest HTTP/2 body whose length net/http declares by itself.
const maxDeclaredLength = 4 << 10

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
	// The length only serves a client that cannot wait for the handler's end.
	if encoded || !x.answer.Overtaken() {
		x.outer.Header().Del("Content-Length")
	}
	x.askToClose()
	x.outer.WriteHeader(status)
	_, _ = io.WriteString(x.outer, body) // net/http deals with a client that has gone
}

// mustFlush reports whether the rest of the body is to be sent under the limit. net/http deals with a
// client that has gone, but would wait for ever for one that gives a stream no room.
func (x *exchange) mustFlush() bool {
	begun := x.headSent || len(x.output.Queued()) > 0
	return x.sending.limit > 0 && begun
}

// declareLength keeps a flush from costing a short response the length that net/http would give it.
func (x *exchange) declareLength() {
	_, chosen := x.head.header["Content-Length"]
	length := len(x.output.Queued())
	short := length <= maxDeclaredLength
	if short && !chosen && x.mustFlush() {
		x.head.header.Set("Content-Length", strconv.Itoa(length))
	}
}

// writeRest passes on what the handler left buffered.
func (x *exchange) writeRest() {
	rest := x.output.Queued()
	if !x.mustFlush() {
		if len(rest) > 0 {
			_, _ = x.outer.Write(rest)
		}
		return
	}
	x.watchdog.start(x)
	defer x.watchdog.stop()
	_, _ = x.outer.Write(rest)
	_ = http.NewResponseController(x.outer).Flush()
}

// abort panics, which has net/http close the connection. Where that close would mark the end of a
// body that has begun, it resets the connection first.
func (x *exchange) abort(cause error) {
	unchunked := !x.request.ProtoAtLeast(1, 1) || x.head.header.Get("Transfer-Encoding") == "identity"
	closeEndsBody := x.request.ProtoMajor == 1 && unchunked
	bodyBegun := x.headSent && !x.hijacked
	if closeEndsBody && bodyBegun {
		control := http.NewResponseController(x.outer)
		_ = control.SetWriteDeadline(longAgo) // Hijack flushes, and must not wait for the client
		if conn, _, err := control.Hijack(); err == nil {
			h1.Reset(conn)
			_ = conn.Close()
		}
	}
	panic(cause)
}
