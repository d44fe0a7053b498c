package h1

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

const (
	readSize = 4 << 10

	// glanceTime is the wait for bytes that may have arrived already. It cannot be zero, since a
	// deadline that has passed fails a Read even then.
	glanceTime = 10 * time.Millisecond

	// FlushTime is how long the last response of a killed server has to be sent.
	FlushTime = time.Second
)

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, readSize) }}

// A Conn is one connection. Set the exported fields before Open.
type Conn struct {
	Server   *Server
	Conn     net.Conn         // its calls park only their caller
	Socket   net.Conn         // what is beneath its TLS, for Reset
	Served   transport.Served // may be nil
	Context  context.Context
	TLS      *tls.ConnectionState
	SetState func(http.ConnState)
	// MidRecord, if set, reports whether part of a TLS record has arrived, which Read does not show.
	MidRecord func() bool
	// Request is the greenlet of the request under way, or nil. Whoever kills the connection's
	// greenlet must then kill this one.
	Request *atomic.Pointer[core.Task]

	hub        *core.Hub
	host       *core.Task
	remote     string
	values     context.Context // Context, without its end
	in         *bufio.Reader
	writeLimit WriteLimit
	stopHangup func()
	hijacked   bool
	cutOff     bool
	silent     bool // BeginsWith has waited in vain
	afterPost  bool // the last request was a POST
	ambiguous  bool // the last request gave its length in two ways

	// Owned by whoever reads.
	parsing bool   // reads are of a header
	header  []byte // what they have brought
	readErr error  // of the last one
	replay  []byte // read already, and yet to pass through in

	mu            native.Mutex // guards the rest, and the gates of a response
	reads, writes deadline
	idle          bool // between beginIdle and endIdle
	stopping      bool
	settle        time.Duration // how long an idle wait lasts once stopping
	hungUp        bool
	leaving       wait.Queue[struct{}] // woken when a turn is given up
	watcher       *requestContext      // of a request whose body has ended
	interrupt     func(error)          // cancels UntilHangup
	lookout       *lookout             // until a read takes its result
}

// Open makes c the calling greenlet's, until Release.
func (c *Conn) Open() {
	c.host = core.Current()
	c.hub, c.values = c.host.Hub(), context.WithoutCancel(c.Context)
	if addr := c.Conn.RemoteAddr(); addr != nil {
		c.remote = addr.String()
	}
	c.in = readers.Get().(*bufio.Reader)
	c.in.Reset((*source)(c))
	c.reads.set, c.writes.set = net.Conn.SetReadDeadline, net.Conn.SetWriteDeadline
	c.writeLimit = NewWriteLimit(c.Conn, c.Server.Progress)
	c.stopHangup = func() {}
}

// Release, which may be repeated, gives up what c holds. It does not close the connection.
func (c *Conn) Release() {
	c.stopHangup()
	if c.in != nil && !c.hijacked {
		c.stopLookout()
		c.in.Reset(nil)
		readers.Put(c.in)
		c.in = nil
	}
}

// BeginsWith waits for the first bytes, and returns all that have come if they begin with prefix.
func (c *Conn) BeginsWith(prefix string) (early []byte, ok bool) {
	now, limit := c.hub.Now(), c.Server.Config.ReadHeaderTimeout
	if c.awaitRequest(now, limit) {
		c.limitReads(after(now, limit))
		early, _ = c.in.Peek(len(prefix))
	}
	c.silent = len(early) == 0
	if string(early) != prefix {
		return nil, false
	}
	_ = c.Conn.SetReadDeadline(time.Time{}) // if it is closed, the next call says so
	early, _ = c.in.Peek(c.in.Buffered())
	return bytes.Clone(early), true
}

// Serve answers requests until the connection is done.
func (c *Conn) Serve() {
	if c.Served != nil {
		c.stopHangup = sync.OnceFunc(c.Served.OnHangup(c.hangUp))
	}
	for first := true; !c.silent && c.serveRequest(first); first = false {
		c.SetState(http.StateIdle)
		_ = c.host.BeginIO() // pipelined requests need no read, and would keep the baton
	}
}

// Hijacked reports whether a handler has taken the connection, and so the duty to close it.
func (c *Conn) Hijacked() bool { return c.hijacked }

// CutOff reports whether a write has failed, or an orderly close would pass part of the last response
// off as all of it. Then the connection needs a [Reset].
func (c *Conn) CutOff() bool { return c.cutOff }

// Stop, from any goroutine, ends the connection once it has waited settle for a request to begin.
func (c *Conn) Stop(settle time.Duration, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopping, c.settle = true, settle
	if c.idle {
		_ = c.reads.impose(c.Conn, earlier(c.reads.by, now.Add(settle))) // if it is closed, the wait ends anyway
	}
}

// serveRequest reports whether the connection can carry another.
func (c *Conn) serveRequest(first bool) bool {
	config := c.Server.Config
	began, limit := c.hub.Now(), config.IdleTimeout
	if first {
		limit = config.ReadHeaderTimeout
	}
	if !c.awaitRequest(began, limit) {
		return false
	}
	if !first {
		began = c.hub.Now()
	}
	c.limitReads(after(began, config.ReadHeaderTimeout))
	if !first {
		if _, err := c.in.Peek(4); err != nil { // too little to deserve an answer
			return false
		}
	}
	r, refusal := c.readRequest()
	c.SetState(http.StateActive)
	if r == nil {
		c.refuse(refusal)
		return false
	}
	c.limitRequest(began)
	return newResponse(c, r).serve()
}

// limitRequest applies ReadTimeout and WriteTimeout to a request whose header has been read.
func (c *Conn) limitRequest(began time.Time) {
	config := c.Server.Config
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reads.by, c.writes.by = time.Time{}, time.Time{}
	if config.ReadTimeout > 0 {
		// The socket gives up a body that came in time only if it got the deadline before that passed.
		c.reads.by = later(began.Add(config.ReadTimeout), c.hub.Now().Add(glanceTime))
		c.reads.install(c.Conn, c.reads.by)
	}
	if config.WriteTimeout > 0 {
		c.writes.by = c.hub.Now().Add(config.WriteTimeout)
	}
}

// awaitRequest reports whether a request has begun to arrive.
func (c *Conn) awaitRequest(now time.Time, limit time.Duration) bool {
	c.beginIdle(now, after(now, limit))
	err := c.peek()
	stopping := c.endIdle()
	if stopping && errors.Is(err, os.ErrDeadlineExceeded) {
		return c.glance()
	}
	return err == nil
}

// beginIdle bounds the reads until endIdle. No handler needs them, so a shutdown shortens their wait.
func (c *Conn) beginIdle(now, deadline time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping {
		deadline = earlier(deadline, now.Add(max(c.settle, glanceTime)))
	}
	c.idle, c.reads.by = true, deadline
}

func (c *Conn) endIdle() (stopping bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = false
	return c.stopping
}

// peek waits for a request's first byte. Some clients end a POST with a line that is no part of it.
func (c *Conn) peek() error {
	for skipped := 0; ; skipped++ {
		next, err := c.in.Peek(1)
		if err != nil || !c.afterPost || skipped == 4 || next[0] != '\r' && next[0] != '\n' {
			return err
		}
		_, _ = c.in.Discard(1) // it is buffered
	}
}

// glance reports whether any of another request is here.
func (c *Conn) glance() bool {
	c.limitReads(c.hub.Now().Add(glanceTime))
	err := c.peek()
	return err == nil || errors.Is(err, os.ErrDeadlineExceeded) && c.MidRecord != nil && c.MidRecord()
}

// A source is a Conn as its bufio.Reader sees it.
type source Conn

func (s *source) Read(p []byte) (n int, err error) {
	c := (*Conn)(s)
	if c.hijacked {
		return c.receive(p)
	}
	if c.replay != nil {
		n, c.replay = copy(p, c.replay), nil // p is the same bytes, or a buffer that they fit
		return n, nil
	}
	if c.parsing {
		room := c.Server.headerLimit() - len(c.header)
		if room <= 0 {
			c.readErr = errHeaderTooLarge
			return 0, c.readErr
		}
		p = p[:min(len(p), room)]
	}
	c.arm(&c.reads, after(c.hub.Now(), c.Server.Progress))
	n, c.readErr = c.receive(p)
	if c.parsing {
		c.header = append(c.header, p[:n]...)
	}
	return n, c.readErr
}

// write sends p, for as long as the client keeps taking it.
func (c *Conn) write(p []byte) (sent int, err error) {
	err = c.writeLimit.Send(func(deadline time.Time) (bool, error) {
		c.arm(&c.writes, deadline)
		n, err := c.Conn.Write(p[sent:])
		sent += n
		return n > 0, err
	})
	c.noteWrite(err)
	return sent, err
}

// noteWrite gives the client up after a write that failed for any reason but its caller's cancellation.
// An orderly close would keep what that client has not taken, and under TLS would wait for it again.
func (c *Conn) noteWrite(err error) {
	if err != nil && core.Current().Cancelled() == nil {
		c.cutOff = true
	}
}
