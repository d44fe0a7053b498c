package h1

import (
	"errors"
	"io"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// A readAhead reads one byte ahead while a handler runs, since a TLS client's closing alert does not
// show on the socket. That costs a greenlet, so only a request whose context is observed gets one.
type readAhead struct {
	task *core.Task
	next [1]byte
	n    int // How much of next has been read.
}

// observe notes that someone has asked whether ctx has ended.
func (c *Conn) observe(ctx *requestContext) {
	if c.TLS == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	ctx.observed = true
	c.startReadAhead()
}

// startReadAhead starts a readAhead if one is wanted. The caller holds mu. Nobody else may be reading, so the
// body must have ended, and a shutdown, which looks for the next request, must not have begun.
func (c *Conn) startReadAhead() {
	wanted := c.watcher != nil && c.watcher.observed && !c.hungUp
	possible := c.readAhead == nil && !c.stopping
	if !wanted || !possible {
		return
	}
	c.reads.install(c.Conn, time.Time{})
	l := new(readAhead)
	l.task = c.host.Hub().NewTask(func() (err error) {
		l.n, err = c.Conn.Read(l.next[:])
		if errors.Is(err, io.EOF) {
			c.hangUp()
		}
		return nil // The next read fails in the same way.
	})
	l.task.SetParent(c.host, nil)
	l.task.Start()
	c.readAhead = l
}

func (c *Conn) currentReadAhead() *readAhead {
	if c.TLS == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.readAhead
}

// stopReadAhead ends the readAhead's read, if there is one, and reports whether that has left a byte.
func (c *Conn) stopReadAhead() bool {
	l := c.currentReadAhead()
	if l == nil {
		return false
	}
	l.task.Kill(nil)
	_ = core.Shield(func() error { return wait.For(l.task, "the connection's reader") }) // A shielded wait cannot fail.
	return l.n > 0
}

// receive reads from the connection, after what a readAhead has read.
func (c *Conn) receive(p []byte) (int, error) {
	l := c.currentReadAhead()
	if l == nil {
		return c.Conn.Read(p)
	}
	if core.Current().MayDoze() { // The reader of a hijacked connection may be any goroutine.
		c.stopReadAhead() // An idle connection is to have no goroutine.
	}
	if err := wait.For(l.task, "TLS read"); err != nil {
		return 0, err
	}
	c.mu.Lock()
	c.readAhead = nil
	c.mu.Unlock()
	if l.n == 0 {
		return c.Conn.Read(p)
	}
	return copy(p, l.next[:]), nil
}
