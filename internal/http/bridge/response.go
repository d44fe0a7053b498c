package bridge

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

// bufferSize is the most body that one call carries, either way.
const bufferSize = 32 << 10

// A response is an exchange as the handler's http.ResponseWriter. It has no Unwrap method, since
// what it wraps would stall the hub.
type response exchange

func (w *response) Header() http.Header { return w.header }

func (w *response) WriteHeader(status int) {
	if h1.Interim(status) {
		w.inform(status)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.finished:
	case w.head.status != 0 && w.answer.IsCut(): // Timeout is telling a middleware what the client gets
	case w.head.status != 0:
		w.superfluous = status
	default:
		w.choose(status)
	}
}

// inform sends an interim response. If that fails, so does the next write.
func (w *response) inform(status int) {
	_ = w.inTurn(func() error {
		if w.head.status != 0 {
			w.superfluous = status
			return nil
		}
		interim := head{status, w.header.Clone()}
		return w.send(func() error {
			(*exchange)(w).writeHead(interim)
			return nil
		})
	})
}

// choose fixes the head, unless it is fixed. The caller holds mu.
func (w *response) choose(status int) {
	if w.head.status != 0 {
		return
	}
	w.head = head{status, w.header.Clone()}
	w.answer.Choose(status)
	w.quota.Declare(w.header.Get("Content-Length")) // net/http judges one that is invalid
}

func (w *response) Write(p []byte) (int, error)       { return write(w, p) }
func (w *response) WriteString(s string) (int, error) { return write(w, s) }

func write[T []byte | string](w *response, p T) (n int, err error) {
	err = w.inTurn(func() error {
		w.choose(http.StatusOK)
		// net/http would refuse these bytes only when it is too late to tell the handler.
		if err := w.quota.Spend(w.head.status, len(p)); err != nil {
			return err
		}
		for {
			fits := min(len(p)-n, bufferSize-len(w.buffered))
			w.buffered = append(w.buffered, p[n:n+fits]...)
			n += fits
			if n == len(p) {
				return nil
			}
			if err := w.makeRoom(); err != nil {
				return err
			}
		}
	})
	return n, err
}

// makeRoom empties a buffer that is full.
func (w *response) makeRoom() error {
	if w.request.Method != http.MethodHead {
		return w.drain(nil)
	}
	// net/http drops this body, so nothing else would push the header out.
	return w.flush(func() error {
		_ = http.NewResponseController(w.outer).Flush() // a writer that cannot flush can still write
		return nil
	})
}

// flush drains, and then makes call. net/http lets writes under HEAD succeed for ever, so they fail
// here once the header has gone and the request has ended.
func (w *response) flush(call func() error) error {
	answered := w.headSent && w.request.Method == http.MethodHead
	if err := w.drain(call); err != nil {
		return err
	}
	if answered && w.request.Context().Err() != nil {
		w.broken = cmp.Or(core.Current().Cancelled(), h1.ErrHeadAnswered)
	}
	return w.broken
}

func (w *response) Flush() { _ = w.FlushError() }

// FlushError is the Flush of http.ResponseController.
func (w *response) FlushError() error {
	return w.inTurn(func() error {
		w.choose(http.StatusOK)
		return w.flush(http.NewResponseController(w.outer).Flush)
	})
}

func (w *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	var conn net.Conn
	var early []byte // what net/http had read beyond the request
	err := w.inTurn(func() error {
		if w.head.status != 0 {
			if err := w.drain(nil); err != nil {
				return err
			}
		}
		return w.control("Hijack", func(c *http.ResponseController) error {
			raw, buffers, err := c.Hijack()
			if err != nil {
				return err
			}
			early, _ = buffers.Peek(buffers.Reader.Buffered())
			conn = offhub.Conn(raw)
			w.mu.Lock()
			defer w.mu.Unlock()
			w.hijacked, w.broken = true, http.ErrHijacked
			return nil
		})
	})
	if err != nil {
		return nil, nil, err
	}
	if served := offhub.Served(conn); served != nil {
		served.BatchWrites(false)
	}
	w.answer.Hijacked()
	reader := bufio.NewReaderSize(io.MultiReader(bytes.NewReader(early), conn), max(len(early), 4<<10))
	_, _ = reader.Peek(len(early)) // callers ask Buffered whether they may bypass the reader
	return conn, bufio.NewReadWriter(reader, bufio.NewWriter(conn)), nil
}

// Progress is part of h1.Responder.
func (w *response) Progress() (sent, whole, torn bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.headSent, w.quota.Met(), w.torn || w.sending.Taken()
}

// Overtake is part of h1.Responder. It sends net/http's goroutine on to finish.
func (w *response) Overtake() {
	w.mu.Lock()
	defer w.mu.Unlock()
	(*exchange)(w).refuseCalls()
	if w.request.ContentLength != 0 {
		w.stalled.Store(true) // net/http must not wait for the rest before it answers
	}
	w.awaiting.WakeFirst()
}

// CloseNotify is for frameworks that assert http.CloseNotifier.
func (w *response) CloseNotify() <-chan bool {
	gone := make(chan bool, 1)
	native.AfterContext(w.request.Context(), func() { gone <- true }) // net/http ends it with the request
	return gone
}

func (w *response) SetReadDeadline(t time.Time) error {
	w.lift(&w.reading, t)
	return w.configure(func(c *http.ResponseController) error { return c.SetReadDeadline(t) })
}

func (w *response) SetWriteDeadline(t time.Time) error {
	w.lift(&w.sending, t)
	return w.configure(func(c *http.ResponseController) error { return c.SetWriteDeadline(t) })
}

func (w *response) EnableFullDuplex() error {
	return w.configure((*http.ResponseController).EnableFullDuplex)
}

// lift takes d's limit on progress off the request, whose handler has set a deadline or asked for none.
func (w *response) lift(d *direction, deadline time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.finished {
		d.limit = 0
		d.link.lift(d, deadline)
	}
}

// configure needs no turn, since a deadline must reach a write that is waiting.
func (w *response) configure(call func(*http.ResponseController) error) error {
	w.mu.Lock()
	err := w.control("ResponseController", call)
	w.mu.Unlock()
	return h1.Pace(w.answer.Explain(err))
}

// control runs a call that is not to be walked away from. The caller holds mu.
func (w *response) control(reason string, call func(*http.ResponseController) error) error {
	if w.finished {
		return h1.ErrFinished
	}
	if core.Current().InCallback() {
		return fault.ErrCannotBlock
	}
	var own direction
	x := (*exchange)(w)
	x.launch(&own, func() error { return call(http.NewResponseController(w.outer)) })
	_ = core.Shield(func() error { return x.await(&own, reason) }) // cannot fail behind a shield
	return own.err
}

// inTurn calls fn with mu held and with the turn to write, which unlike mu it keeps while parked.
// So the writes of several greenlets do not interleave.
func (w *response) inTurn(fn func() error) error {
	return h1.Pace(w.answer.Explain(w.takeTurn(fn)))
}

func (w *response) takeTurn(fn func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.sending.Enter((*exchange)(w).caller("ResponseWriter, for another write"), nil); err != nil {
		return w.tear(err)
	}
	defer w.sending.Leave()
	if w.broken != nil {
		return w.broken
	}
	return fn()
}

// drain hands the head and the buffered body to net/http, and then calls flush, if any.
func (w *response) drain(flush func() error) error {
	if err := core.Current().Cancelled(); err != nil && !w.headSent {
		return w.tear(err) // net/http has seen nothing, so a 503 can still take its place
	}
	first, body := w.head, w.buffered
	if w.headSent {
		first = head{}
	}
	w.headSent, w.buffered = true, nil
	var flushErr error // kept apart, since a writer that cannot flush can still write
	err := w.send(func() error {
		if first.status != 0 {
			(*exchange)(w).writeHead(first)
		}
		if len(body) > 0 {
			if _, err := w.outer.Write(body); err != nil {
				return err
			}
		}
		if flush != nil {
			flushErr = flush()
		}
		return nil
	})
	if err != nil {
		return err
	}
	w.buffered = body[:0]
	return w.sending.link.explain(flushErr)
}

// send runs call off the hub, and waits for it. The caller has the turn.
func (w *response) send(call func() error) error {
	(*exchange)(w).launch(&w.sending, call)
	if err := (*exchange)(w).await(&w.sending, "ResponseWriter, for the client"); err != nil {
		return w.tear(err)
	}
	w.broken = cmp.Or(w.sending.link.explain(w.sending.err), w.broken)
	return w.broken
}

// tear gives up a response that a failed wait has left a gap in, and returns the write's error.
func (w *response) tear(cause error) error {
	if w.finished {
		return h1.ErrFinished
	}
	w.torn, w.broken = true, cause
	return cause
}
