package h1

import (
	"net"
	"time"
)

var (
	longAgo = time.Unix(1, 0)
	never   = time.Unix(1<<40, 0) // a deadline that keeps Server.Progress from applying
)

// A deadline bounds the calls in one direction. Conn.mu guards it.
type deadline struct {
	set       func(net.Conn, time.Time) error
	by        time.Time // for the calls to come; where zero, Server.Progress applies
	installed time.Time // what the socket has
}

// install gives the socket t, unless it has that.
func (d *deadline) install(conn net.Conn, t time.Time) {
	if t.Equal(never) {
		t = time.Time{}
	}
	if !t.Equal(d.installed) {
		d.installed = t
		_ = d.set(conn, t) // if it is closed, its calls fail anyway
	}
}

// impose makes t the deadline of the calls to come, and of one that is under way. Zero means none.
func (d *deadline) impose(conn net.Conn, t time.Time) error {
	d.by, d.installed = t, t
	if t.IsZero() {
		d.by = never
	}
	return d.set(conn, t)
}

// arm bounds the next call by d, or by progress if d is not set.
func (c *Conn) arm(d *deadline, progress time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	due := d.by
	if due.IsZero() {
		due = progress
	}
	d.install(c.Conn, due)
}

// limitReads sets the deadline of the reads to come, and returns the one before.
func (c *Conn) limitReads(t time.Time) (was time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	was, c.reads.by = c.reads.by, t
	return was
}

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
