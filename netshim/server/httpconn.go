package server

import (
	"crypto/tls"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/wait"
)

// An httpConn is a connection of an HTTP server. It notices a request's first byte, which net/http's
// states do not show.
type httpConn struct {
	net.Conn
	handover *handover
	given    net.Conn    // what net/http gets
	secure   bool        // net/http puts TLS on top
	heard    atomic.Bool // bytes have come since it was last idle
	http1    atomic.Bool // it has carried an HTTP/1 request
	released atomic.Bool // its hold on the handover
	handed   bool        // net/http closes it

	// Guarded by the handover's lock.
	state    http.ConnState
	greenlet wait.Queue[struct{}] // woken once it is done
}

func newConnJob(l *loop, h *handover, conn net.Conn, secure bool) *job {
	c := &httpConn{Conn: conn, handover: h, secure: secure}
	c.given = c
	if _, ok := conn.(*tls.Conn); ok {
		c.given = conn // net/http knows TLS only by this type
	}
	h.holds.Add(1)
	return &job{httpConn: true, task: l.parent.Hub().NewTask(func() error { return c.serve(l) }), release: func() {
		if c.releaseHold(); !c.handed {
			_ = conn.Close()
		}
	}}
}

// serve is the connection's greenlet. If killed, it leaves a request under way to be answered.
func (c *httpConn) serve(l *loop) error {
	h := c.handover
	h.update(func() { h.conns[c.given] = c })
	if c.handed = h.offers.Put(c.given) == nil; !c.handed {
		h.track(c, http.StateClosed)
		return nil
	}
	if l.untilStopping(c.await) == nil {
		return nil
	}
	if l.stopping.IsSet() {
		if expired, _ := core.Timeout(min(settleTime, l.grace/2), false, c.await); expired {
			switch state := c.currentState(); {
			case state != http.StateNew && (state != http.StateIdle || !c.http1.Load()):
				c.releaseHold() // it is busy, or HTTP/2, so net/http ends it without loss
			case !c.heard.Load():
				_ = wait.Close("Close", c.Close)
			}
		}
	}
	if c.await() != nil {
		if state := c.currentState(); state == http.StateNew || state == http.StateIdle {
			_ = wait.Close("Close", c.Close)
		}
	}
	return nil
}

func (c *httpConn) done() bool { return c.state == http.StateClosed || c.state == http.StateHijacked }

func (c *httpConn) await() error {
	c.handover.mu.Lock()
	defer c.handover.mu.Unlock()
	return c.greenlet.Until(&c.handover.mu, "an HTTP connection to end", core.Outside, c.done)
}

func (c *httpConn) currentState() http.ConnState {
	c.handover.mu.Lock()
	defer c.handover.mu.Unlock()
	return c.state
}

func (c *httpConn) releaseHold() {
	if !c.released.Swap(true) {
		c.handover.release()
	}
}

func (c *httpConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(true)
	}
	return n, err
}

// SetReadDeadline is how net/http ends a TLS handshake, whose bytes are no request.
func (c *httpConn) SetReadDeadline(t time.Time) error {
	if c.secure && c.currentState() == http.StateNew {
		c.heard.Store(false)
	}
	return c.Conn.SetReadDeadline(t)
}

func (c *httpConn) CloseWrite() error { return closeWrite(c.Conn) }

// unwrap returns c as the listener gave it.
func unwrap(c net.Conn) net.Conn {
	if own, ok := c.(*httpConn); ok {
		return own.Conn
	}
	return c
}
