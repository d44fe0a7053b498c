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
	// DiscardTime is how long a handler waits for a body that it has left, when it closes that or
	// begins its response. Then the connection is given up, so as not to hold the answer back.
	DiscardTime = 100 * time.Millisecond
)

// A body is the handler's Request.Body. The parser's holds a native lock while it waits, so
// callers take turns at a gate in front of it.
type body struct {
	w    *response
	gate wait.Gate

	ended   atomic.Bool // all of it has been read
	taken   atomic.Bool // and by the handler
	invited atomic.Bool // the client is owed a 100 Continue before the first read

	// Owned by the turn's holder.
	parsed  io.Reader
	left    int64 // negative if it is chunked
	closed  bool
	stalled bool // the last read failed
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.readInTurn(p)
	if err != io.EOF { //nolint:errorlint // the end of a stream is never wrapped
		return n, Pace(b.w.ctx.answer.Explain(err))
	}
	_ = core.Current().BeginIO() // gives way only in a loop that ignores the end
	return n, err
}

func (b *body) readInTurn(p []byte) (int, error) {
	c := b.w.c
	if err := c.enter(&b.gate, "Request.Body.Read, for another read"); errors.Is(err, net.ErrClosed) {
		return 0, http.ErrBodyReadAfterClose
	} else if err != nil {
		return 0, err
	}
	defer c.leave(&b.gate)
	if b.closed {
		return 0, http.ErrBodyReadAfterClose
	}
	if b.invited.Load() {
		if err := b.w.invite(); err != nil {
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
	} else if b.stalled && c.readErr != nil && core.Current().Cancelled() == nil {
		b.w.ctx.clientGone()
	}
	return n, err
}

// Close reads what is left, if that is little and at hand, and so fills in the request's trailer.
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
	withheld := b.invited.Load() && b.w.c.in.Buffered() == 0 // a client need not wait to be invited
	return !b.closed && !b.stalled && !withheld && b.left < MostDiscarded
}

func (b *body) discardInTurn() {
	c := b.w.c
	if !b.discardable() {
		return
	}
	defer c.limitReads(c.limitReads(c.hub.Now().Add(DiscardTime)))
	_, err := io.CopyN(io.Discard, b.parsed, MostDiscarded+1)
	b.closed = true
	if err == io.EOF { //nolint:errorlint // the end of a stream is never wrapped
		b.ended.Store(true)
		c.watch(&b.w.ctx)
	}
}
