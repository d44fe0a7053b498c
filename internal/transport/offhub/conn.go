package offhub

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// A Conn makes the calls of a connection that blocks natively on plain goroutines. The gates
// keep the user's deadlines, so the connection's own serve only to interrupt a Write.
type Conn struct {
	net.Conn
	pacer wait.Pacer

	mu            native.Mutex // guards the rest
	reads, writes wait.Gate
	in            inbox
	out           outbox
}

// NewConn returns inner in a form that greenlets can use. It is for what netshim cannot adopt.
func NewConn(inner net.Conn) *Conn {
	c := &Conn{Conn: inner}
	c.in.Init(&c.mu, inner.Read, c.fetchEnded)
	c.out.Init(&c.mu, c.pieceEnded)
	return c
}

// BatchWrites sends every Write through the outbox, for good, if on is false.
func (c *Conn) BatchWrites(on bool) {
	if !on {
		c.pacer.BatchWrites(false)
	}
}

// Pacer returns the connection's pacer, which a netshim.TLSConn on top of it shares.
func (c *Conn) Pacer() *wait.Pacer { return &c.pacer }

// AwaitAddresses waits until LocalAddr and RemoteAddr have returned once. A connection that has to
// read to learn them is taken to remember them. After a cancelled call, Close ends that read.
func (c *Conn) AwaitAddresses() error {
	var caller wait.Queue[struct{}]
	var asking Call[struct{}]
	asking.Init(&c.mu, caller.WakeFirst)
	c.mu.Lock()
	defer c.mu.Unlock()
	asking.Start(func() (struct{}, error) {
		c.LocalAddr()
		c.RemoteAddr()
		return struct{}{}, nil
	})
	err := caller.Until(&c.mu, "a connection's addresses", core.Outside, asking.Ready)
	if crash := asking.Take().Crash; crash != nil {
		panic(crash)
	}
	return err
}

// SetReadDeadline sets when Reads start to fail. A read of the connection itself goes on.
func (c *Conn) SetReadDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reads.SetReadDeadline(core.Current(), t)
}

// SetWriteDeadline sets when Writes start to fail. The outbox is still sent.
func (c *Conn) SetWriteDeadline(t time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.writes.SetDeadline(t)
}

// SetDeadline sets both deadlines.
func (c *Conn) SetDeadline(t time.Time) error {
	return cmp.Or(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// Close leaves a greenlet to send what the outbox holds, which a hub's shutdown waits for. If a Write
// has been cut short or now is, the stream has a gap anyway, and the outbox is dropped.
func (c *Conn) Close() error {
	c.mu.Lock()
	closed := c.reads.Closed()
	intact := !c.out.cutShort && !c.writes.Taken()
	mustSend := c.out.Len() > 0 && intact
	c.reads.Close()
	c.writes.Close()
	c.mu.Unlock()
	switch t := core.Current(); {
	case closed:
		return net.ErrClosed
	case !mustSend:
		return wait.Close("Close", c.Conn.Close)
	case t.Hub() != nil:
		wait.Finish(t.Hub(), "Close", c.closeWhenSent)
		return nil
	}
	return c.closeWhenSent()
}

// CloseWrite ends the sending side, once the outbox is empty.
func (c *Conn) CloseWrite() error {
	half, ok := c.Conn.(interface{ CloseWrite() error })
	if !ok {
		return fmt.Errorf("server: a %T has no CloseWrite: %w", c.Conn, errors.ErrUnsupported)
	}
	if err := c.awaitSent(); err != nil {
		return err
	}
	return wait.Close("CloseWrite", half.CloseWrite)
}
