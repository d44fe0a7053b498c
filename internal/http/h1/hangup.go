package h1

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/internal/base/errno"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

// ConnOf returns the connection that w writes to, or nil if w is not this package's.
func ConnOf(w http.ResponseWriter) *Conn {
	if ours, ok := w.(*response); ok {
		return ours.c
	}
	return nil
}

// hangUp is told, on any goroutine, that the client has stopped sending.
func (c *Conn) hangUp() {
	c.mu.Lock()
	c.hungUp = true
	watcher, interrupt := c.watcher, c.interrupt
	c.mu.Unlock()
	if watcher != nil {
		watcher.clientGone()
	}
	if interrupt != nil {
		interrupt(context.Canceled)
	}
}

func (c *Conn) hasHungUp() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hungUp
}

// watch has a hang-up end ctx. Until its body has been read, a request is none the worse for one.
func (c *Conn) watch(ctx *requestContext) {
	c.mu.Lock()
	c.watcher = ctx
	c.startLookout()
	hungUp := c.hungUp
	c.mu.Unlock()
	if hungUp {
		ctx.clientGone()
	}
}

// UntilHangup runs fn in a scope that is cancelled once the client has stopped sending.
func (c *Conn) UntilHangup(fn func() error) error {
	setInterrupt := func(interrupt func(error)) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.interrupt = interrupt
	}
	return core.WithCancel(func(cancel func(error)) error {
		setInterrupt(cancel)
		defer setInterrupt(nil)
		if c.hasHungUp() {
			cancel(context.Canceled)
		}
		return fn()
	})
}

// Gone reports whether the client is known to be unable to read an answer. TCP shows that only by a
// reset: an orderly close looks like a half-close. Call it before the request's handler runs.
func (c *Conn) Gone() bool {
	if !c.hasHungUp() {
		return false
	}
	if wrapped, ok := c.Served.(interface{ ReadError() error }); ok {
		return isReset(wrapped.ReadError())
	}
	stream := transport.StreamOf(c.Conn)
	if stream == nil {
		return false
	}
	c.arm(&c.writes, time.Time{})
	_, err := stream.Write(nil) // unlike a read, it sees a reset behind unread data
	return isReset(err)
}

func isReset(err error) bool {
	return errors.Is(err, errno.ConnReset) || errors.Is(err, errno.BrokenPipe)
}

// A lookout reads one byte ahead while a handler runs, since a TLS client's closing alert does not
// show on the socket. That costs a greenlet, so only a request whose context is observed gets one.
type lookout struct {
	task *core.Task
	next [1]byte
	n    int // how much of next it has read
}

// observe notes that someone has asked whether ctx has ended.
func (c *Conn) observe(ctx *requestContext) {
	if c.TLS == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx.observed = true
	c.startLookout()
}

// startLookout starts one if it is wanted. The caller holds mu. Nobody else may be reading, so the
// body must have ended, and a shutdown, which looks for the next request, must not have begun.
func (c *Conn) startLookout() {
	wanted := c.watcher != nil && c.watcher.observed && !c.hungUp
	if !wanted || c.lookout != nil || c.stopping {
		return
	}
	c.reads.install(c.Conn, time.Time{})
	l := new(lookout)
	l.task = c.hub.NewTask(func() (err error) {
		l.n, err = c.Conn.Read(l.next[:])
		if errors.Is(err, io.EOF) {
			c.hangUp()
		}
		return nil // the next read fails too
	})
	l.task.SetParent(c.host, nil)
	l.task.Start()
	c.lookout = l
}

func (c *Conn) currentLookout() *lookout {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lookout
}

// stopLookout ends the lookout's read, if there is one, and reports whether that has left a byte.
func (c *Conn) stopLookout() bool {
	l := c.currentLookout()
	if l == nil {
		return false
	}
	l.task.Kill(nil)
	_ = core.Shield(func() error { return wait.For(l.task, "the connection's reader") }) // cannot fail behind a shield
	return l.n > 0
}

// receive reads from the connection, after what a lookout has read.
func (c *Conn) receive(p []byte) (int, error) {
	l := c.currentLookout()
	if l == nil {
		return c.Conn.Read(p)
	}
	if err := wait.For(l.task, "TLS read"); err != nil {
		return 0, err
	}
	c.mu.Lock()
	c.lookout = nil
	c.mu.Unlock()
	if l.n == 0 {
		return c.Conn.Read(p)
	}
	return copy(p, l.next[:]), nil
}
