package h1

import (
	"net"
	"time"
)

var (
	longAgo = time.Unix(1, 0)
	never   = time.Unix(1<<40, 0) // Unlike the zero time, this keeps Server.Progress from applying.
)

// A deadline bounds the calls in one direction. Conn.mu guards it.
type deadline struct {
	set       func(net.Conn, time.Time) error
	by        time.Time // It bounds the calls to come. If it is zero, Server.Progress applies.
	installed time.Time // The deadline that the socket has now.
}

// install gives the socket the deadline t, unless it already has it.
func (d *deadline) install(conn net.Conn, t time.Time) {
	if t.Equal(never) {
		t = time.Time{}
	}
	if !t.Equal(d.installed) {
		d.installed = t
		_ = d.set(conn, t) // If the connection is closed, its calls fail anyway.
	}
}

// impose makes t the deadline of the calls to come, and of one that is under way. Zero means none.
func (d *deadline) impose(conn net.Conn, t time.Time) error {
	d.by = t
	d.installed = t
	if t.IsZero() {
		d.by = never
	}
	return d.set(conn, t)
}

// armRead bounds the next read by the time for a header, or else by its deadline, or else by Server.Progress.
func (c *Conn) armRead() {
	c.mu.Lock()
	defer c.mu.Unlock()
	due := c.reads.by
	switch {
	case c.inHeader:
		due = after(c.requestBegan(), c.Server.Config.ReadHeaderTimeout)
	case due.IsZero():
		due = after(c.host.Now(), c.Server.Progress)
	}
	c.reads.install(c.Conn, due)
}

// armWrite bounds the next write by its deadline, or by progress if there is none.
func (c *Conn) armWrite(progress time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	due := c.writes.by
	if due.IsZero() {
		due = progress
	}
	c.writes.install(c.Conn, due)
}

// limitReads sets the deadline of the reads to come, and returns the one before.
func (c *Conn) limitReads(t time.Time) (was time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	was = c.reads.by
	c.reads.by = t
	return was
}

// after returns the deadline for a limit that starts at t. A limit that is not positive is none.
func after(t time.Time, limit time.Duration) time.Time {
	if limit <= 0 {
		return never
	}
	return t.Add(limit)
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
