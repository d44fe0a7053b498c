package h1

import (
	"errors"
	"os"
	"time"
)

// Stop ends the connection as soon as it has waited for the time settle without a request beginning.
// Any goroutine may call it.
func (c *Conn) Stop(settle time.Duration, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopping = true
	c.settle = settle
	if c.idle {
		due := earlier(c.reads.by, now.Add(settle))
		_ = c.reads.impose(c.Conn, due) // If the connection is closed, the wait ends anyway.
	}
}

// awaitRequest reports whether a request has begun to arrive.
func (c *Conn) awaitRequest(now time.Time, limit time.Duration) bool {
	c.beginIdle(now, after(now, limit))
	err := c.peek()
	stopping := c.endIdle()
	if stopping && errors.Is(err, os.ErrDeadlineExceeded) {
		return c.requestArrived()
	}
	return err == nil
}

// beginIdle bounds the reads until endIdle. No handler needs them, so a shutdown shortens their wait.
func (c *Conn) beginIdle(now, deadline time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopping {
		deadline = earlier(deadline, now.Add(max(c.settle, briefReadTime)))
	}
	c.idle = true
	c.reads.by = deadline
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
	for skipped := 0; ; skipped++ {
		next, err := c.in.Peek(1)
		if err != nil {
			return err
		}
		stray := c.afterPost && (next[0] == '\r' || next[0] == '\n')
		if !stray || skipped == mostStrayBytes {
			return nil
		}
		_, _ = c.in.Discard(1) // The byte is buffered, so this cannot fail.
	}
}

// requestArrived reports whether any part of another request has arrived.
func (c *Conn) requestArrived() bool {
	c.limitReads(c.hub.Now().Add(briefReadTime))
	err := c.peek()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return c.MidRecord != nil && c.MidRecord()
	}
	return err == nil
}
