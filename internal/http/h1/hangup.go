package h1

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/internal/base/errno"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// ConnOf returns the connection that w writes to, or nil if w is not this package's.
func ConnOf(w http.ResponseWriter) *Conn {
	if ours, ok := w.(*response); ok {
		return ours.c
	}
	return nil
}

func (c *Conn) beginHangupWatch() {
	if c.Served != nil {
		c.stopHangup = c.Served.OnHangup(c.hangUp)
	}
}

func (c *Conn) endHangupWatch() {
	c.mu.Lock()
	stop := c.stopHangup
	c.stopHangup = nil
	c.mu.Unlock()
	if stop != nil {
		stop()
	}
}

// hangUp is called, on any goroutine, when the client has stopped sending.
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

// watch makes a hang-up end ctx. It is called once the request's body has been read: until then, a
// hang-up does the request no harm.
func (c *Conn) watch(ctx *requestContext) {
	c.mu.Lock()
	c.watcher = ctx
	c.startReadAhead()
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
	c.armWrite(time.Time{})
	_, err := stream.Write(nil) // Unlike a read, a write sees a reset behind unread data.
	return isReset(err)
}

func isReset(err error) bool {
	return errors.Is(err, errno.ConnReset) || errors.Is(err, errno.BrokenPipe)
}
