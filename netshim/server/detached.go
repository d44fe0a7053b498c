package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/wait"
	"github.com/greenhub/greenhub/netshim"
)

// cooperative returns c in a form that greenlets can use.
func cooperative(c net.Conn) net.Conn {
	switch c := c.(type) {
	case *netshim.TCPConn, *netshim.UnixConn, *netshim.TLSConn:
		return c
	case *tls.Conn:
		return detachedTLSConn{&detachedConn{Conn: c}, c.ConnectionState()}
	}
	return &detachedConn{Conn: c}
}

// A detachedConn makes the calls of a connection that blocks natively on plain goroutines. The gates
// keep the user's deadlines, so the connection's own serve only to interrupt a call.
type detachedConn struct {
	net.Conn
	mu            native.Mutex
	reads, writes wait.Gate
}

type detachedTLSConn struct {
	*detachedConn
	state tls.ConnectionState
}

func (c detachedTLSConn) ConnectionState() tls.ConnectionState { return c.state }

func (c *detachedConn) Read(p []byte) (int, error) {
	return c.do(&c.reads, "Read", c.Conn.Read, c.Conn.SetReadDeadline, p)
}

func (c *detachedConn) Write(p []byte) (int, error) {
	return c.do(&c.writes, "Write", c.Conn.Write, c.Conn.SetWriteDeadline, p)
}

func (c *detachedConn) do(g *wait.Gate, reason string, op func([]byte) (int, error), interrupt func(time.Time) error, p []byte) (n int, err error) {
	t := core.Current()
	call, cancelled := &wait.Call{Task: t, Lock: &c.mu, Reason: reason, Kind: core.Outside}, t.BeginIO()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := g.Enter(call, cancelled); err != nil {
		return 0, err
	}
	defer g.Leave()
	var interrupted wait.Queue[struct{}]
	done := false
	native.Go(func() {
		n, err = op(p)
		c.mu.Lock()
		defer c.mu.Unlock()
		done = true
		g.Wake()
		interrupted.WakeFirst()
	})
	var cause error
	for cause == nil && !done {
		cause = g.Check(t, g.Park(call))
	}
	if !done {
		_ = interrupt(longAgo) // fails on a closed connection, whose calls end anyway
		_ = interrupted.Until(&c.mu, reason, core.Outside|core.Shielded, func() bool { return done })
		_ = interrupt(time.Time{})
	}
	if errors.Is(err, os.ErrDeadlineExceeded) && cause != nil {
		return n, cause
	}
	return n, err
}

func (c *detachedConn) SetReadDeadline(t time.Time) error  { return c.setDeadline(t, &c.reads) }
func (c *detachedConn) SetWriteDeadline(t time.Time) error { return c.setDeadline(t, &c.writes) }
func (c *detachedConn) SetDeadline(t time.Time) error      { return c.setDeadline(t, &c.reads, &c.writes) }

func (c *detachedConn) setDeadline(t time.Time, gates ...*wait.Gate) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, g := range gates {
		err = g.SetDeadline(t)
	}
	return err
}

func (c *detachedConn) Close() error {
	c.mu.Lock()
	c.reads.Close()
	c.writes.Close()
	c.mu.Unlock()
	return wait.Close("Close", c.Conn.Close)
}

func (c *detachedConn) CloseWrite() error {
	return wait.Close("CloseWrite", func() error { return closeWrite(c.Conn) })
}

func closeWrite(c net.Conn) error {
	if half, ok := c.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return fmt.Errorf("server: a %T has no CloseWrite: %w", c, errors.ErrUnsupported)
}

// A detachedListener lets one greenlet accept from a listener that may block natively. A cancelled
// Accept goes on, and the next takes its result.
type detachedListener struct {
	net.Listener
	mu             native.Mutex
	caller         wait.Queue[struct{}]
	started, ready bool
	conn           net.Conn
	err            error
}

func (l *detachedListener) Accept() (net.Conn, error) {
	if err := core.Current().Checkpoint(); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.started {
		l.started = true
		native.Go(func() {
			conn, err := l.Listener.Accept()
			l.mu.Lock()
			defer l.mu.Unlock()
			l.conn, l.err, l.ready = conn, err, true
			l.caller.WakeFirst()
		})
	}
	if err := l.caller.Until(&l.mu, "Accept", core.Outside, func() bool { return l.ready }); err != nil {
		return nil, err
	}
	l.started, l.ready = false, false
	return l.conn, l.err
}

func (l *detachedListener) Close() error {
	err := l.Listener.Close()
	if l.started {
		_ = core.Shield(func() error {
			conn, err := l.Accept()
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
	return err
}
