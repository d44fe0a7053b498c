package bridge

import (
	"cmp"
	"net/http"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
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
		return w.send(func([]byte) error { // there is no body before the final status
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

func (w *response) Write(p []byte) (int, error) { return write(w, p, (*offhub.Writer).Add) }

func (w *response) WriteString(s string) (int, error) {
	return write(w, s, (*offhub.Writer).AddString)
}

// write has add put p in the output, which it sends whenever that is full.
func write[T []byte | string](w *response, p T, add func(*offhub.Writer, T)) (n int, err error) {
	err = w.inTurn(func() error {
		w.choose(http.StatusOK)
		// net/http would refuse these bytes only when it is too late to tell the handler.
		if err := w.quota.Spend(w.head.status, len(p)); err != nil {
			return err
		}
		for {
			fits := min(len(p)-n, bufferSize-len(w.output.Queued()))
			add(&w.output, p[n:n+fits])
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
	first := w.head
	if w.headSent {
		first = head{}
	}
	w.headSent = true
	var flushErr error // kept apart, since a writer that cannot flush can still write
	err := w.send(func(body []byte) error {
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
	return w.sending.link.explain(flushErr)
}

// send runs call off the hub, with the buffered body, and waits for it. The caller has the
// turn. The output is idle, since a wait that fails here leaves the response broken for good.
func (w *response) send(call func(body []byte) error) error {
	x := (*exchange)(w)
	x.calls++
	x.output.Send(bufferSize, func(body []byte) (n int, err error) {
		defer x.keepPanic(&err)
		return len(body), call(body)
	})
	if err := x.await(&w.sending, "ResponseWriter, for the client"); err != nil {
		return w.tear(err)
	}
	failure := w.sending.link.explain(w.output.Take().Err)
	w.broken = cmp.Or(failure, w.broken)
	return w.broken
}

// tear gives up a response that a failed wait has left a gap in, and returns the write's error.
func (w *response) tear(cause error) error {
	if w.finished {
		return h1.ErrFinished
	}
	w.torn = true
	w.broken = cause
	return cause
}
