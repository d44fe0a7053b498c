package http1

import (
	"net"
	"time"
)

var (
	longAgo = time.Unix(1, 0)
	never   = time.Unix(1<<40, 0) // a deadline that keeps Server.Progress from applying
)

// A deadline bounds the calls in one direction. Conn.mu guards it.
//
// On a socket, a deadline costs every call clock reads and a timer. The limits on idling and on
// progress move with each request and are rarely reached, so they stay off the socket until the
// connection's alarm, which is set for no later than the first of them.
type deadline struct {
	set       func(net.Conn, time.Time) error
	by        time.Time // for the calls to come; where zero, Server.Progress applies
	due       time.Time // for the latest call; zero for none
	installed time.Time // what the socket has
}

// install gives the socket t.
func (d *deadline) install(conn net.Conn, t time.Time) {
	if !t.Equal(d.installed) {
		d.installed = t
		_ = d.set(conn, t) // if it is closed, its calls fail anyway
	}
}

// impose makes t the deadline of the calls to come, and of one that is under way.
func (d *deadline) impose(conn net.Conn, t time.Time) error {
	d.by, d.due, d.installed = t, t, t
	return d.set(conn, t)
}

// arm bounds the next call, and reports whether by Server.Progress.
func (c *Conn) arm(d *deadline) (progress bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	progress = d.by.IsZero() && c.Server.Progress > 0
	switch d.due = d.by; {
	case progress:
		d.due = c.hub.Now().Add(c.Server.Progress)
	case d.by.Equal(never):
		d.due = time.Time{}
	}
	if d.due.IsZero() || d.due.Equal(d.installed) || !progress && !c.idle {
		d.install(c.Conn, d.due)
		return progress
	}
	if d.install(c.Conn, time.Time{}); c.alarmAt.IsZero() || d.due.Before(c.alarmAt) {
		c.alarmAt = d.due
		c.alarm.Reset(d.due.Sub(c.hub.Now()))
	}
	return progress
}

// installDeadlines is the alarm.
func (c *Conn) installDeadlines() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.alarmAt = (time.Time{}); !c.hijacked {
		c.reads.install(c.Conn, c.reads.due)
		c.writes.install(c.Conn, c.writes.due)
	}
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
