package h1

import (
	"cmp"
	"context"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/cancel"
)

// A requestContext costs nothing until someone asks whether it has ended, which most handlers never do.
type requestContext struct {
	context.Context // This is the connection's context.
	answer          Answer
	conn            *Conn
	observed        bool // Someone has asked whether it has ended. conn.mu guards this.

	mu       native.Mutex
	live     context.Context // It is made on demand.
	cancel   context.CancelCauseFunc
	cause    error           // It says why the context has ended.
	gone     bool            // The client has gone.
	follower *cancel.Request // It is the argument of Lead.
	notify   chan bool       // It is made on demand, for CloseNotify.
}

// String keeps package fmt from printing the request, which is in use and may hold secrets.
func (*requestContext) String() string { return "request context" }

func (c *requestContext) Done() <-chan struct{} { return c.start().Done() }

func (c *requestContext) Err() error {
	c.conn.observe(c)
	c.mu.Lock()
	cause := c.cause
	c.mu.Unlock()
	if cause == nil && c.Context.Err() == nil {
		return nil
	}
	return c.start().Err()
}

// Lead is part of cancel.Leader. It has room for one follower, and hears nothing of the end of the
// connection's context.
func (c *requestContext) Lead(r *cancel.Request) bool {
	if c.Context.Done() != nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.follower = cmp.Or(c.follower, r)
	return c.follower == r
}

func (c *requestContext) Value(key any) any {
	if key == (AnswerKey{}) {
		return &c.answer
	}
	c.mu.Lock()
	values := cmp.Or(c.live, c.Context)
	c.mu.Unlock()
	return values.Value(key)
}

func (c *requestContext) start() context.Context {
	c.conn.observe(c)
	c.mu.Lock()
	if c.live == nil {
		c.live, c.cancel = context.WithCancelCause(c.Context)
	}
	cause := c.cause
	c.mu.Unlock()
	if cause != nil { // end may have come before there was anything to cancel, or be on its way.
		c.cancel(cause)
	}
	return c.live
}

func (c *requestContext) end(cause error) {
	c.mu.Lock()
	if c.cause == nil {
		c.cause = cause
	}
	cause, endLive, follower := c.cause, c.cancel, c.follower
	c.mu.Unlock()
	if endLive != nil {
		endLive(cause)
	}
	if follower != nil {
		follower.ParentEnded(context.Canceled, cause)
	}
}

// killed is called when the request's greenlet is killed.
func (c *requestContext) killed(cause error) {
	c.answer.Cut()
	c.end(cause)
}

func (c *requestContext) clientGone() {
	c.mu.Lock()
	if !c.gone && c.notify != nil {
		c.notify <- true
	}
	c.gone = true
	c.mu.Unlock()
	c.end(context.Canceled)
}

func (c *requestContext) closeNotify() <-chan bool {
	c.conn.observe(c)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.notify == nil {
		c.notify = make(chan bool, 1)
		if c.gone {
			c.notify <- true
		}
	}
	return c.notify
}
