package server

import (
	"context"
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
	switch c.(type) {
	case *netshim.TCPConn, *netshim.UnixConn, *netshim.TLSConn:
		return c
	}
	detached := &detachedConn{Conn: c}
	detached.reads = lane{turn: make(chan struct{}, 1), apply: c.SetReadDeadline}
	detached.writes = lane{turn: make(chan struct{}, 1), apply: c.SetWriteDeadline}
	if secure, ok := c.(*tls.Conn); ok {
		return detachedTLSConn{detached, secure.ConnectionState()}
	}
	return detached
}

// A detachedConn makes the calls of a connection that blocks natively on plain goroutines.
type detachedConn struct {
	net.Conn
	reads, writes lane
}

type detachedTLSConn struct {
	*detachedConn
	state tls.ConnectionState
}

func (c detachedTLSConn) ConnectionState() tls.ConnectionState { return c.state }

func (c *detachedConn) Read(p []byte) (int, error)  { return c.reads.do("Read", c.Conn.Read, p) }
func (c *detachedConn) Write(p []byte) (int, error) { return c.writes.do("Write", c.Conn.Write, p) }

func (c *detachedConn) SetReadDeadline(t time.Time) error  { return c.reads.setDeadline(t) }
func (c *detachedConn) SetWriteDeadline(t time.Time) error { return c.writes.setDeadline(t) }

func (c *detachedConn) SetDeadline(t time.Time) error {
	if err := c.SetReadDeadline(t); err != nil {
		return err
	}
	return c.SetWriteDeadline(t)
}

func (c *detachedConn) Close() error { return closeOffHub(c.Conn.Close) }

func (c *detachedConn) CloseWrite() error {
	half, ok := c.Conn.(interface{ CloseWrite() error })
	if !ok {
		return fmt.Errorf("server: a %T has no CloseWrite: %w", c.Conn, errors.ErrUnsupported)
	}
	return closeOffHub(half.CloseWrite)
}

// closeOffHub runs a close that may wait, as to send a TLS alert. It works in a cancelled greenlet,
// and in a callback, which does not learn the outcome.
func closeOffHub(closeFn func() error) error {
	if core.Current().InCallback() {
		native.Go(func() { _ = closeFn() })
		return nil
	}
	return core.Shield(func() error {
		_, err := wait.Detach("Close", func(context.Context) (struct{}, error) { return struct{}{}, closeFn() })
		return err
	})
}

// A lane is one direction of a detachedConn. A cancellation interrupts its call with a deadline in
// the past, so calls take turns, or one caller's cancellation would fail another's call.
type lane struct {
	turn  chan struct{}
	apply func(time.Time) error

	mu          native.Mutex
	deadline    time.Time // the user's
	interrupted bool      // the connection has ours instead
}

func (l *lane) do(reason string, call func([]byte) (int, error), p []byte) (int, error) {
	return wait.Detach(reason, func(ctx context.Context) (int, error) {
		select {
		case l.turn <- struct{}{}:
			defer func() { <-l.turn }()
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
		struck := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			l.interrupt(true)
			close(struck)
		})
		n, err := call(p)
		if !stop() {
			<-struck
			l.interrupt(false)
			if errors.Is(err, os.ErrDeadlineExceeded) {
				err = context.Cause(ctx)
			}
		}
		return n, err
	})
}

func (l *lane) interrupt(on bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.interrupted = on
	_ = l.refresh() // fails on a closed connection, whose calls have ended anyway
}

func (l *lane) setDeadline(t time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deadline = t
	return l.refresh()
}

func (l *lane) refresh() error {
	if l.interrupted {
		return l.apply(longAgo)
	}
	return l.apply(l.deadline)
}
