package h1

import (
	"bufio"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"path"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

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
	out     output // for the wire
	pending []byte // the body, until the head is committed
}

var outputs = sync.Pool{New: func() any { return new(buffers) }}

// A response is one request's http.ResponseWriter. Unless they are exported or say otherwise, its
// methods are for the holder of the turn, or for the connection once the handler has ended.
type response struct {
	c       *Conn
	request *http.Request
	header  http.Header // the handler's for good, since one that is overtaken may go on changing it
	ctx     requestContext
	body    body
	standIn *core.Task // completes the response if the handler is overtaken
	crashed bool       // the handler did not return

	// What the request said.
	head, modern            bool // it is a HEAD; it is of HTTP/1.1 or later
	asksToClose, asksToKeep bool
	expects                 bool // 100 Continue

	// Guarded by c.mu.
	gate     wait.Gate
	finished bool  // the gate is closed, and its last holder has left
	duplex   bool  // it may read after it has written
	torn     error // why a write never got its turn

	// Owned by the turn's holder.
	*buffers
	reply
	dropped int   // how much of a HEAD's body has been written since the last flush
	last    bool  // no other response may follow
	sent    bool  // some of the final response, or only part of an interim one, may have left
	err     error // why nothing more can be written
}

func (w *response) Header() http.Header { return w.header }

// begin takes the turn, unless nothing more can be written. The turn is kept while parked,
// so the writes of several greenlets do not interleave.
func (w *response) begin() error {
	c := w.c
	err := c.enter(&w.gate, "ResponseWriter, for another write")
	if err == nil {
		err = w.err
		if err != nil {
			c.leave(&w.gate)
		}
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.gate.Closed() {
		return ErrFinished
	}
	w.torn = err
	return err
}

// inTurn calls fn with the turn.
func (w *response) inTurn(fn func() error) error {
	err := func() error {
		if err := w.begin(); err != nil {
			return err
		}
		defer w.c.leave(&w.gate)
		return fn()
	}()
	return Pace(w.ctx.answer.Explain(err))
}

func (w *response) WriteHeader(status int) {
	_ = w.inTurn(func() error { // the next write fails too
		switch {
		case w.status != 0 && w.ctx.answer.IsCut(): // Timeout is telling a middleware what the client gets
		case w.status != 0:
			_, file, line, _ := runtime.Caller(4)
			w.c.Server.logf("http: superfluous response.WriteHeader call from %s:%d", path.Base(file), line)
		case Interim(status):
			return w.inform(status, w.header)
		default:
			w.choose(status)
		}
		return nil
	})
}

// invite tells a client that waits for it to send its body. The caller does not have the turn.
func (w *response) invite() error {
	return w.inTurn(func() error {
		if !w.body.invited.Swap(false) || w.status != 0 {
			return nil
		}
		return w.inform(http.StatusContinue, nil)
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
		w.commit(append(w.pending, p[:min(len(p), SniffSize)]...))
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
	case w.head:
		w.dropped += len(p)
	case w.chunked:
		w.out = append(strconv.AppendInt(w.out, int64(len(p)), 16), "\r\n"...)
		w.out = append(append(w.out, p...), "\r\n"...)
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

// flush is a handler's send. It counts as a Write even with nothing to send, so a loop of them gives
// way and can be killed.
func (w *response) flush() error {
	t := core.Current()
	if len(w.out) == 0 {
		t.EndWrite()
		err := t.Checkpoint()
		if err == nil && w.head && w.c.hasHungUp() {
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
	w.out = w.out[:copy(w.out, w.out[n:])]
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

// ReadFrom sends a file without copying it, where it can.
func (w *response) ReadFrom(r io.Reader) (n int64, err error) {
	plain := struct{ io.Writer }{w} // has no ReadFrom for Copy to call back
	if socket, ok := w.c.Conn.(io.ReaderFrom); ok {
		n, err = io.Copy(plain, io.LimitReader(r, SniffSize))
		if err != nil || n < SniffSize {
			return n, err
		}
		err = w.inTurn(func() error {
			w.commit(nil)
			sent, err := w.sendFile(socket, r)
			n += sent
			return err
		})
		if err != nil {
			return n, err
		}
	}
	rest, err := io.Copy(plain, r)
	return n + rest, err
}

// sendFile sends as much of r as the declared length allows, or nothing if r is no file.
func (w *response) sendFile(socket io.ReaderFrom, r io.Reader) (sent int64, err error) {
	limited, ok := r.(*io.LimitedReader)
	if !ok {
		limited = &io.LimitedReader{R: r, N: math.MaxInt64}
	}
	file, ok := limited.R.(interface {
		io.ReadSeeker
		syscall.Conn
	})
	if !ok || w.head || w.chunked || !w.quota.sized {
		return 0, nil
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, nil //nolint:nilerr // a pipe is copied instead
	}
	if err := w.flush(); err != nil {
		return 0, err
	}
	err = w.c.writeLimit.Send(func(deadline time.Time) (bool, error) {
		if _, err := file.Seek(start+sent, io.SeekStart); err != nil { // the last try may have read more than it sent
			return false, err
		}
		w.c.arm(&w.c.writes, deadline)
		n, err := socket.ReadFrom(io.LimitReader(file, min(limited.N, w.quota.length-w.quota.written)))
		sent, limited.N, w.quota.written = sent+n, limited.N-n, w.quota.written+n
		return n > 0, err
	})
	w.c.noteWrite(err)
	w.err = err
	return sent, err
}

func (w *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	c := w.c
	err := w.inTurn(func() error {
		if w.status != 0 {
			w.commit(nil)
		}
		if err := w.send(); err != nil {
			return err
		}
		w.body.invited.Store(false)
		c.mu.Lock()
		defer c.mu.Unlock()
		w.dismissReader()
		c.hijacked, c.watcher, w.err = true, nil, http.ErrHijacked
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	c.stopHangup()
	if c.Served != nil {
		c.Served.BatchWrites(false) // WebSocket libraries write under a native lock
	}
	if c.stopLookout() {
		_, _ = c.in.Peek(c.in.Buffered() + 1) // callers ask Buffered whether they may bypass the reader
	}
	_ = c.Conn.SetDeadline(time.Time{}) // if it is closed, the next call says so
	w.ctx.answer.Hijacked()
	c.SetState(http.StateHijacked)
	return c.Conn, bufio.NewReadWriter(c.in, bufio.NewWriter(c.Conn)), nil
}

// CloseNotify is for frameworks that assert http.CloseNotifier.
func (w *response) CloseNotify() <-chan bool { return w.ctx.closeNotify() }

func (w *response) SetReadDeadline(t time.Time) error {
	return w.configure(func() error { return w.c.reads.impose(w.c.Conn, t) })
}

func (w *response) SetWriteDeadline(t time.Time) error {
	return w.configure(func() error { return w.c.writes.impose(w.c.Conn, t) })
}

func (w *response) EnableFullDuplex() error {
	return w.configure(func() error { w.duplex = true; return nil })
}

// configure needs no turn, since a deadline must reach a write that is waiting.
func (w *response) configure(change func() error) error {
	w.c.mu.Lock()
	defer w.c.mu.Unlock()
	if w.gate.Closed() {
		return w.ctx.answer.Explain(ErrFinished)
	}
	return change()
}
