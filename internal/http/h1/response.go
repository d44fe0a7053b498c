package h1

import (
	"errors"
	"net/http"
	"path"
	"runtime"
	"strconv"
	"sync"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

const (
	// A body up to this size gets a Content-Length by itself, as in net/http.
	mostPending = 2 << 10
	// flushSize is how much output is buffered before Write sends it.
	flushSize = 32 << 10
	// SniffSize is how much of a body http.DetectContentType looks at.
	SniffSize = 512
)

// buffers are lent to a response, so that an idle connection holds none.
type buffers struct {
	out     output // The bytes for the wire.
	pending []byte // The body, until the head is committed.
}

func (b *buffers) emptyBuffers() {
	b.out = b.out[:0]
	b.pending = b.pending[:0]
}

var outputs = sync.Pool{New: func() any { return new(buffers) }}

// A response is one request's http.ResponseWriter. Unless they are exported or say otherwise, its
// methods are for the holder of the turn, or for the connection once the handler has ended.
type response struct {
	c        *Conn
	request  *http.Request
	header   http.Header // It is never reused, since an overtaken handler may go on changing it.
	ctx      requestContext
	body     body
	finisher *core.Task // It completes the response if the handler is overtaken.
	crashed  bool       // The handler panicked or called runtime.Goexit.

	// These record what the request said.
	isHead                  bool
	http11                  bool // The version is HTTP/1.1 or later.
	asksToClose, asksToKeep bool
	expectsContinue         bool

	// c.mu guards these.
	gate      wait.Gate
	finished  bool  // The gate is closed, and its last holder has left.
	duplex    bool  // The handler may read after it has written.
	lostWrite error // It says why a write never got its turn, or was ended midway.

	// The holder of the turn owns these.
	*buffers
	reply
	dropped int   // How much of a HEAD's body has been written since the last flush.
	last    bool  // No other response may follow.
	sent    bool  // Some of the final response, or only part of an interim one, may have been sent.
	err     error // It says why nothing more can be written.
}

func (w *response) Header() http.Header { return w.header }

func (w *response) WriteHeader(status int) {
	_ = w.inTurn(func() error { // If this fails, so does the next write.
		switch {
		case w.status != 0 && w.ctx.answer.IsCut(): // Timeout is telling a middleware what the client gets.
		case w.status != 0:
			_, file, line, _ := runtime.Caller(4)
			w.c.Server.logf("http: superfluous response.WriteHeader call from %s:%d", path.Base(file), line)
		case Interim(status):
			return w.sendInterim(status, w.header)
		default:
			w.choose(status)
		}
		return nil
	})
}

// sendContinue tells a client that waits for it to send its body. The caller does not have the turn.
func (w *response) sendContinue() error {
	return w.inTurn(func() error {
		if !w.body.owesContinue.Swap(false) || w.status != 0 {
			return nil
		}
		return w.sendInterim(http.StatusContinue, nil)
	})
}

func (w *response) Write(p []byte) (int, error)       { return writeInTurn(w, p) }
func (w *response) WriteString(s string) (int, error) { return writeInTurn(w, s) }

func writeInTurn[T []byte | string](w *response, p T) (n int, err error) {
	err = w.inTurn(func() (err error) {
		n, err = write(w, p)
		return err
	})
	return n, err
}

func write[T []byte | string](w *response, p T) (n int, err error) {
	w.choose(http.StatusOK)
	if err := w.quota.Spend(w.status, len(p)); err != nil {
		return 0, err
	}
	if !w.committed {
		if len(w.pending)+len(p) <= mostPending {
			w.pending = append(w.pending, p...)
			return len(p), nil
		}
		start := p[:min(len(p), SniffSize)]
		w.commit(append(w.pending, start...))
	}
	for n < len(p) {
		piece := p[n:min(len(p), n+flushSize)]
		frame(w, piece)
		if err := w.flushIfFull(); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

// frame adds a piece of the body to the output.
func frame[T []byte | string](w *response, p T) {
	switch {
	case len(p) == 0:
	case w.isHead:
		w.dropped += len(p)
	case w.chunked:
		w.out = strconv.AppendInt(w.out, int64(len(p)), 16)
		w.out = append(w.out, crlf...)
		w.out = append(w.out, p...)
		w.out = append(w.out, crlf...)
	default:
		w.out = append(w.out, p...)
	}
}

// ErrHeadAnswered ends the stream of a HEAD, where no write can fail and so show that the client has left.
var ErrHeadAnswered = errors.New("server: the client has its answer to HEAD, and waits for nothing more")

// flushIfFull flushes once enough is written. A HEAD's body counts although it is dropped, so that
// its stream shares the hub and ends as a GET's would.
func (w *response) flushIfFull() error {
	if len(w.out)+w.dropped <= flushSize {
		return nil
	}
	w.dropped = 0
	return w.flush()
}

// flush sends the output for a handler. It counts as a Write even with nothing to send, so a loop of
// flushes gives way and can be killed.
func (w *response) flush() error {
	t := core.Current()
	if len(w.out) == 0 {
		t.EndWrite()
		err := t.Checkpoint()
		if err == nil && w.isHead && w.c.hasHungUp() {
			return ErrHeadAnswered
		}
		return err
	}
	w.err = t.Checkpoint()
	if w.err != nil {
		return w.err
	}
	return w.send()
}

// send sends the output, and keeps what it could not. It switches only if it has to wait.
func (w *response) send() error {
	if len(w.out) == 0 && w.err == nil {
		return nil
	}
	n, err := w.c.write(w.out)
	unsent := copy(w.out, w.out[n:])
	w.out = w.out[:unsent]
	w.sent = w.committed || err != nil
	w.err = err
	if err != nil && core.Current().Cancelled() == nil {
		w.ctx.clientGone()
	}
	return err
}

func (w *response) Flush() { _ = w.FlushError() }

// FlushError is the Flush of http.ResponseController.
func (w *response) FlushError() error {
	return w.inTurn(func() error {
		w.choose(http.StatusOK)
		w.commit(nil)
		return w.flush()
	})
}
