package h1

import (
	"errors"
	"os"
	"time"
)

// Stop ends the connection as soon as it has waited for the SettleTime without a request beginning.
// Any goroutine may call it.
func (c *Conn) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopping = true
	if c.idle {
		due := earlier(c.reads.by, c.host.Now().Add(c.Owner.SettleTime()))
		_ = c.reads.impose(c.Conn, due) // If the connection is closed, the wait ends anyway.
	}
}

// awaitRequest returns nil once a request has begun to arrive. After core.ErrDozing, the next
// call goes on with the same wait.
func (c *Conn) awaitRequest(mayDoze bool) error {
	if !c.dozed {
		c.beginIdle(c.idleDeadline())
	}
	c.host.AllowDozing(mayDoze)
	err := c.peek()
	c.host.AllowDozing(false)
	c.dozed = c.host.Dozing()
	if c.dozed {
		return err
	}
	stopping := c.endIdle()
	if stopping && errors.Is(err, os.ErrDeadlineExceeded) && c.requestArrived() {
		return nil
	}
	return err
}

// idleDeadline returns when the wait for a request, which begins now, must end.
func (c *Conn) idleDeadline() time.Time {
	if c.served {
		return after(c.host.Now(), c.Server.Config.IdleTimeout)
	}
	return after(c.opened, c.Server.Config.ReadHeaderTimeout)
}

// beginIdle bounds the reads until endIdle. No handler needs them, so a shutdown shortens their wait.
func (c *Conn) beginIdle(deadline time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping {
		deadline = earlier(deadline, c.host.Now().Add(max(c.Owner.SettleTime(), briefReadTime)))
	}
	c.idle = true
	c.reads.by = deadline
	c.reads.install(c.Conn, deadline)
}

func (c *Conn) endIdle() (stopping bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = false
	return c.stopping
}

// mostStrayBytes is how many CRs and LFs are skipped after a POST, which some clients end with an
// empty line that is no part of it.
const mostStrayBytes = 4

// peek waits for a request's first byte.
func (c *Conn) peek() error {
	for {
		next, err := c.in.Peek(1)
		if err != nil {
			return err
		}
		endsLine := next[0] == '\r' || next[0] == '\n'
		if !endsLine || c.strayBytes == 0 {
			return nil
		}
		c.strayBytes--
		_, _ = c.in.Discard(1) // The byte is buffered, so this cannot fail.
	}
}

// requestArrived reports whether any part of another request has arrived.
func (c *Conn) requestArrived() bool {
	c.limitReads(c.host.Now().Add(briefReadTime))
	err := c.peek()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return c.Owner.MidRecord()
	}
	return err == nil
}
