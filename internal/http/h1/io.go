package h1

import (
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// A source is a Conn as its bufio.Reader sees it.
type source Conn

func (s *source) Read(p []byte) (n int, err error) {
	c := (*Conn)(s)
	if c.hijacked {
		return c.receive(p)
	}
	if c.replay != nil {
		n = copy(p, c.replay) // p is the same bytes, or a buffer that they fit.
		c.replay = nil
		return n, nil
	}
	if c.inHeader {
		room := c.Server.headerLimit() - len(c.header)
		if room <= 0 {
			c.readErr = errHeaderTooLarge
			return 0, c.readErr
		}
		p = p[:min(len(p), room)]
	}
	if !c.idle { // Only the reader changes that, and beginIdle has set the deadline.
		c.armRead()
	}
	n, c.readErr = c.receive(p)
	if c.inHeader {
		c.header = append(c.header, p[:n]...)
	}
	return n, c.readErr
}

// write sends p, for as long as the client keeps taking it.
func (c *Conn) write(p []byte) (sent int, err error) {
	err = c.writeLimit.Send(func(deadline time.Time) (bool, error) {
		c.armWrite(deadline)
		n, err := c.Conn.Write(p[sent:])
		sent += n
		return n > 0, err
	})
	c.noteWrite(err)
	return sent, err
}

// noteWrite asks for a reset after a write that failed for any reason but its caller's cancellation.
// An orderly close would keep what the client has not taken, and under TLS would wait for it again.
func (c *Conn) noteWrite(err error) {
	if err != nil && core.Current().Cancelled() == nil {
		c.cutOff = true
	}
}
