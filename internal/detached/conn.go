// Package detached lets greenlets use connections and listeners that block natively, by making
// their calls on plain goroutines.
package detached

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/fault"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/wait"
	"github.com/greenhub/greenhub/netshim"
)

// quickWrite is how long a detached Write keeps the baton before it parks. A library may hold a
// native lock around a Write, so one that the kernel takes at once must not switch.
const quickWrite = 20 * time.Millisecond

// readSize is the most that one read takes: a whole TLS record.
const readSize = 16 << 10

var longAgo = time.Unix(1, 0)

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

// A conn makes the calls of a connection that blocks natively on plain goroutines. The gates
// keep the user's deadlines, so the connection's own serve only to interrupt a Write.
type conn struct {
	net.Conn
	mu            native.Mutex
	reads, writes wait.Gate
	slow          bool // the last Write had to park

	// A read has a buffer of its own, so that a cancelled caller can leave it running.
	buf, unread []byte
	fetching    bool
	readErr     error
	crash       error  // a panic in it
	onHangup    func() // while set, a read is kept running
}

type tlsConn struct {
	*conn
	secure *tls.Conn
}

func (c tlsConn) ConnectionState() tls.ConnectionState { return c.secure.ConnectionState() }

func (c *conn) Read(p []byte) (n int, err error) {
	t := core.Current()
	call, cancelled := &wait.Call{Task: t, Lock: &c.mu, Reason: "Read", Kind: core.Outside}, t.BeginIO()
	c.mu.Lock()
	defer c.mu.Unlock()
	err = c.reads.Await(call, cancelled, func() bool { return len(p) == 0 || !c.fetch() })
	switch {
	case err != nil:
		return 0, err
	case c.crash != nil:
		panic(c.crash)
	case len(c.unread) == 0:
		err, c.readErr = c.readErr, nil
		return 0, err
	}
	n = copy(p, c.unread)
	if c.unread = c.unread[n:]; c.onHangup != nil {
		c.fetch()
	}
	return n, nil
}

// fetch starts a read unless one has left its outcome, and reports whether one runs. The caller holds mu.
func (c *conn) fetch() bool {
	if c.fetching || len(c.unread) > 0 || c.readErr != nil {
		return c.fetching
	}
	if c.fetching = true; c.buf == nil {
		c.buf = make([]byte, readSize)
	}
	native.Go(func() {
		n, err := 0, error(net.ErrClosed) // stands if Read panics
		defer func() {
			crash := crashOf(recover())
			c.mu.Lock()
			c.fetching, c.unread, c.readErr, c.crash = false, c.buf[:n], err, crash
			c.reads.Wake()
			onHangup := c.onHangup
			c.mu.Unlock()
			if err != nil && onHangup != nil {
				onHangup()
			}
		}()
		n, err = c.Conn.Read(c.buf)
	})
	return true
}

// OnHangup can see a hang-up only by reading, and so only once what came before it has been taken.
func (c *conn) OnHangup(fn func()) (stop func()) {
	set := func(fn func()) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.onHangup = fn
	}
	set(fn)
	return func() { set(nil) }
}

func (c *conn) BatchWrites(bool) {}

func (c *conn) Write(p []byte) (n int, err error) {
	t := core.Current()
	call, cancelled := &wait.Call{Task: t, Lock: &c.mu, Reason: "Write", Kind: core.Outside}, t.Checkpoint()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.writes.Enter(call, cancelled); err != nil {
		return 0, err
	}
	defer c.writes.Leave()
	var interrupted wait.Queue[struct{}]
	var crash, cause error
	done, returned := false, make(chan struct{})
	native.Go(func() {
		defer func() {
			crash = crashOf(recover())
			close(returned)
			c.mu.Lock()
			defer c.mu.Unlock()
			done = true
			c.writes.Wake()
			interrupted.WakeFirst()
		}()
		n, err = c.Conn.Write(p)
	})
	if c.slow = !c.awaitQuickly(returned); c.slow {
		for cause == nil && !done {
			cause = c.writes.Check(t, c.writes.Park(call))
		}
		if !done {
			_ = c.Conn.SetWriteDeadline(longAgo) // fails on a closed connection, whose calls end anyway
			_ = interrupted.Until(&c.mu, "Write", core.Outside|core.Shielded, func() bool { return done })
			_ = c.Conn.SetWriteDeadline(time.Time{})
		}
	}
	if crash != nil {
		panic(crash)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) && cause != nil {
		return n, cause
	}
	return n, err
}

// awaitQuickly waits natively for a Write. A client that has been slow gets little of the hub's time.
func (c *conn) awaitQuickly(returned <-chan struct{}) bool {
	patience := quickWrite
	if c.slow {
		patience /= 20
	}
	timer := time.NewTimer(patience) // mu is held, which keeps a patched build from switching
	defer timer.Stop()
	select {
	case <-returned:
		return true
	case <-timer.C:
		return false
	}
}

func (c *conn) SetReadDeadline(t time.Time) error  { return c.setDeadline(t, &c.reads) }
func (c *conn) SetWriteDeadline(t time.Time) error { return c.setDeadline(t, &c.writes) }
func (c *conn) SetDeadline(t time.Time) error      { return c.setDeadline(t, &c.reads, &c.writes) }

func (c *conn) setDeadline(t time.Time, gates ...*wait.Gate) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, g := range gates {
		err = g.SetDeadline(t)
	}
	return err
}

func (c *conn) Close() error {
	c.mu.Lock()
	c.reads.Close()
	c.writes.Close()
	c.mu.Unlock()
	return wait.Close("Close", c.Conn.Close)
}

func (c *conn) CloseWrite() error {
	return wait.Close("CloseWrite", func() error { return closeWrite(c.Conn) })
}

func closeWrite(c net.Conn) error {
	if half, ok := c.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return fmt.Errorf("server: a %T has no CloseWrite: %w", c, errors.ErrUnsupported)
}

// crashOf prepares what recover gave for a second panic, in the caller.
func crashOf(recovered any) error {
	if recovered == nil {
		return nil
	}
	return fault.Panic(recovered)
}
