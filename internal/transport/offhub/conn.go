// Package offhub lets greenlets use connections and listeners that block natively, by making
// their calls on plain goroutines.
package offhub

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/netshim"
)

// Conn returns c in a form that greenlets can use. It adopts a connection of package net.
func Conn(c net.Conn) net.Conn {
	if adopted, err := netshim.AdoptConn(c); err == nil {
		return adopted
	}
	if secure, ok := c.(*tls.Conn); ok {
		return tlsConn{&conn{Conn: c}, secure}
	}
	return &conn{Conn: c}
}

// Served returns what a server needs of a result of [Conn], or of a wrapper whose NetConn method
// leads to one. For any other connection it returns nil.
func Served(c net.Conn) transport.Served {
	for {
		if served, ok := c.(transport.Served); ok {
			return served
		}
		wrapper, ok := c.(interface{ NetConn() net.Conn })
		if !ok {
			served, _ := transport.ServedBy(c)
			return served
		}
		c = wrapper.NetConn()
	}
}

// A conn makes the calls of a connection that blocks natively on plain goroutines. The gates
// keep the user's deadlines, so the connection's own serve only to interrupt a Write.
type conn struct {
	net.Conn
	pacer wait.Pacer

	mu            native.Mutex // guards the rest
	reads, writes wait.Gate
	in            inbox
	out           outbox
}

type tlsConn struct {
	*conn
	secure *tls.Conn
}

func (c tlsConn) ConnectionState() tls.ConnectionState { return c.secure.ConnectionState() }

// BatchWrites(false) sends every Write through the outbox, for good.
func (c *conn) BatchWrites(on bool) {
	if !on {
		c.pacer.BatchWrites(false)
	}
}

// Pacer is shared with a netshim.TLSConn on top.
func (c *conn) Pacer() *wait.Pacer { return &c.pacer }

// AwaitAddresses waits until LocalAddr and RemoteAddr have returned once. A connection that has to
// read to learn them is taken to remember them. After a cancelled call, Close ends that read.
func (c *conn) AwaitAddresses() error {
	var caller wait.Queue[struct{}]
	var crash error
	known := false
	c.mu.Lock()
	defer c.mu.Unlock()
	native.Go(func() {
		defer func() {
			recovered := crashOf(recover())
			c.mu.Lock()
			defer c.mu.Unlock()
			known, crash = true, recovered
			caller.WakeFirst()
		}()
		c.LocalAddr()
		c.RemoteAddr()
	})
	err := caller.Until(&c.mu, "a connection's addresses", core.Outside, func() bool { return known })
	if crash != nil {
		panic(crash)
	}
	return err
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reads.SetReadDeadline(core.Current(), t)
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.writes.SetDeadline(t)
}

func (c *conn) SetDeadline(t time.Time) error {
	return cmp.Or(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// Close leaves a greenlet to send what the outbox holds, which a hub's shutdown waits for. If a Write
// has been cut short or now is, the stream is torn anyway, and the outbox is dropped.
func (c *conn) Close() error {
	c.mu.Lock()
	closed := c.reads.Closed()
	owes := c.out.held > 0 && !c.out.torn && !c.writes.Taken()
	c.reads.Close()
	c.writes.Close()
	c.mu.Unlock()
	switch t := core.Current(); {
	case closed:
		return net.ErrClosed
	case !owes:
		return wait.Close("Close", c.Conn.Close)
	case t.Hub() != nil:
		wait.Finish(t.Hub(), "Close", c.closeWhenSent)
		return nil
	}
	return c.closeWhenSent()
}

func (c *conn) CloseWrite() error {
	half, ok := c.Conn.(interface{ CloseWrite() error })
	if !ok {
		return fmt.Errorf("server: a %T has no CloseWrite: %w", c.Conn, errors.ErrUnsupported)
	}
	if err := c.awaitSent(); err != nil {
		return err
	}
	return wait.Close("CloseWrite", half.CloseWrite)
}

// crashOf prepares what recover gave for a second panic, in the caller.
func crashOf(recovered any) error {
	if recovered == nil {
		return nil
	}
	return fault.Panic(recovered)
}
