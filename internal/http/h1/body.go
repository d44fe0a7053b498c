package h1

import (
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

const (
	// MostDiscarded is the size from which an unread body is not worth keeping its connection for.
	MostDiscarded = 256 << 10
	// DiscardTime is how long a handler waits for the unread rest of a body, when it closes the body or
	// begins its response. After that the connection will be closed, so that the answer is not held back.
	DiscardTime = 100 * time.Millisecond
)

// A body is the handler's Request.Body. The parser's own body holds a native lock while it waits, so
// callers take turns at a gate in front of it.
type body struct {
	w    *response
	gate wait.Gate

	ended        atomic.Bool // All of it has been read or discarded.
	taken        atomic.Bool // The handler itself has read all of it.
	owesContinue atomic.Bool // The client is owed a 100 Continue before the first read.

	// The holder of the turn owns these.
	parsed  io.Reader
	left    int64 // It is negative for a chunked body.
	closed  bool
	stalled bool // The last read failed.
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.readInTurn(p)
	if err != io.EOF { //nolint:errorlint // the end of a stream is never wrapped
		return n, Pace(b.w.ctx.answer.Explain(err))
	}
	_ = core.Current().BeginIO() // This gives way only in a loop that ignores the end.
	return n, err
}

func (b *body) readInTurn(p []byte) (int, error) {
	c := b.w.c
	err := c.enter(&b.gate, "Request.Body.Read, for another read")
	if errors.Is(err, net.ErrClosed) {
		return 0, http.ErrBodyReadAfterClose
	}
	if err != nil {
		return 0, err
	}
	defer c.leave(&b.gate)
	if b.closed {
		return 0, http.ErrBodyReadAfterClose
	}
	if b.owesContinue.Load() {
		if err := b.w.sendContinue(); err != nil {
			return 0, err
		}
	}
	return b.read(p)
}

func (b *body) read(p []byte) (n int, err error) {
	c := b.w.c
	if b.ended.Load() {
		return 0, io.EOF
	}
	n, err = b.parsed.Read(p)
	b.left -= int64(n)
	if err == io.EOF && b.left > 0 { //nolint:errorlint // the parser says so only once
		err = io.ErrUnexpectedEOF
	}
	atEnd := err == io.EOF //nolint:errorlint // the end of a stream is never wrapped
	b.stalled = err != nil && !atEnd
	if atEnd {
		b.ended.Store(true)
		b.taken.Store(true)
		c.watch(&b.w.ctx)
		return n, err
	}
	connectionFailed := b.stalled && c.readErr != nil
	if connectionFailed && core.Current().Cancelled() == nil {
		b.w.ctx.clientGone()
	}
	return n, err
}

// Close reads the rest of the body, if it is small and comes soon, and so fills in the request's trailer.
func (b *body) Close() error {
	b.discard()
	c := b.w.c
	c.mu.Lock()
	defer c.mu.Unlock()
	b.gate.Close()
	return nil
}

// discard tries to get to the end of the body, unless someone is reading it.
func (b *body) discard() {
	if b.ended.Load() || !b.w.c.tryEnter(&b.gate) {
		return
	}
	defer b.w.c.leave(&b.gate)
	b.discardInTurn()
}

// discardable reports whether the rest of the body is worth reading to keep the connection.
func (b *body) discardable() bool {
	// A client may send its body without waiting for the 100 Continue.
	withheld := b.owesContinue.Load() && b.w.c.in.Buffered() == 0
	readable := !b.closed && !b.stalled && !withheld
	return readable && b.left < MostDiscarded
}

func (b *body) discardInTurn() {
	c := b.w.c
	if !b.discardable() {
		return
	}
	previous := c.limitReads(c.host.Now().Add(DiscardTime))
	defer c.limitReads(previous)
	_, err := io.CopyN(io.Discard, b.parsed, MostDiscarded+1)
	b.closed = true
	if err == io.EOF { //nolint:errorlint // the end of a stream is never wrapped
		b.ended.Store(true)
		c.watch(&b.w.ctx)
	}
}
