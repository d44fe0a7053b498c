package h1

import (
	"net/http"
	"time"
)

// Serve answers requests until the connection is done, or its greenlet is dozing. In that case
// the greenlet's function must return, and call Serve again when it is next called.
func (c *Conn) Serve() {
	if !c.dozed && c.next == nil {
		c.beginHangupWatch()
	}
	if c.input == nil {
		c.borrowInput()
	}
	for c.next != nil || c.takeRequest() {
		if !c.serveNext() {
			return
		}
	}
	if c.host.Dozing() && c.inputIsSpare() {
		c.returnInput()
	}
}

// takeRequest sets next, and reports whether to serve it now.
//
// The other connections that are ready read and parse their requests first. The same code then runs
// many times in a row, and responses leave close together, which wakes their readers less often.
func (c *Conn) takeRequest() bool {
	if c.silent || c.awaitRequest(c.MayDoze) != nil {
		return false
	}
	c.beginHeader()
	if c.served {
		if _, err := c.in.Peek(4); err != nil { // So few bytes get no answer.
			return false
		}
	}
	r, refusal := c.readRequest()
	c.Owner.SetState(http.StateActive) // Before anyone else runs, who might close it for being idle.
	if r == nil {
		c.refuse(refusal)
		return false
	}
	c.next = newResponse(c, r)
	return !c.MayDoze || !c.host.DozeBehindOthers()
}

// serveNext serves next, and reports whether the connection can carry another request.
func (c *Conn) serveNext() (reusable bool) {
	w := c.next
	c.next = nil
	c.limitRequest()
	if !w.serve() {
		return false
	}
	c.served = true
	c.Owner.SetState(http.StateIdle)
	_ = c.host.BeginIO() // Pipelined requests need no read, and would otherwise keep the baton.
	return true
}

// inputIsSpare reports whether a dozing connection can do with any other input when it resumes.
func (c *Conn) inputIsSpare() bool {
	if c.next == nil {
		return true
	}
	return c.next.body.ended.Load() && c.in.Buffered() == 0 && c.began.IsZero()
}

// requestBegan returns when the time for the request under way started. The clock is read only for
// a request that needs a deadline, so time that it spends behind other connections is not the client's.
func (c *Conn) requestBegan() time.Time {
	if !c.served {
		return c.opened
	}
	if c.began.IsZero() {
		c.began = c.host.Now()
	}
	return c.began
}

// limitRequest applies ReadTimeout and WriteTimeout to a request whose header has been read.
func (c *Conn) limitRequest() {
	config := c.Server.Config
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reads.by = time.Time{}
	c.writes.by = time.Time{}
	if config.ReadTimeout > 0 {
		// A socket delivers a body that came in time only if its deadline was still ahead when it was set.
		c.reads.by = later(c.requestBegan().Add(config.ReadTimeout), c.host.Now().Add(briefReadTime))
		c.reads.install(c.Conn, c.reads.by)
	}
	if config.WriteTimeout > 0 {
		c.writes.by = c.host.Now().Add(config.WriteTimeout)
	}
}
