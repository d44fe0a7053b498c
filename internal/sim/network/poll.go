package network

import (
	"net"
	"syscall"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// Pollable is any socket of a World's, as a kernel would present it.
type Pollable interface {
	transport.Socket
	// Poll makes the socket's calls fail with EAGAIN where they would wait. From then
	// on, ready is called whenever such a call might succeed.
	Poll(ready func(read, write bool))
	// ReportEvents tells that function what is ready now.
	ReportEvents()
}

// Connection is a stream socket of a World's.
type Connection interface {
	transport.Stream
	// Dialled reports whether its dial has been answered, and how it failed if it did.
	Dialled() (answered bool, err error)
	// Peek is Read, but consumes nothing.
	Peek(p []byte) (int, error)
}

type poll struct {
	ready              func(read, write bool)
	readable, writable func() bool
}

func (s *socket) try(done func() bool) error {
	switch {
	case s.closed():
		return net.ErrClosed
	case !done():
		return syscall.EAGAIN
	}
	return nil
}

func (s *socket) ReportEvents() {
	if p := s.poll; p != nil && !s.closed() {
		p.ready(p.readable(), p.writable())
	}
}

func (l *listener) Poll(ready func(read, write bool)) { l.poll = &poll{ready, l.Pending, always} }
func (p *packet) Poll(ready func(read, write bool))   { p.poll = &poll{ready, p.readable, always} }

func (c *conn) Poll(ready func(read, write bool)) {
	c.poll = &poll{ready, c.readable, c.writable}
	if !c.established {
		c.dialTimer = core.CurrentHub().NewTimer(c.host.site, func() {
			c.withdrawDial()
			c.broken = true
			c.unreported = syscall.ETIMEDOUT
			c.changed()
		})
		c.dialTimer.Reset(connectTimeout)
	}
}

func (c *conn) writable() bool {
	if c.broken {
		return true
	}
	return c.established && (c.writeEnded || c.room() > 0)
}

func (c *conn) Dialled() (answered bool, err error) {
	switch {
	case c.established || !c.broken:
		return c.established, nil
	case c.unreported == syscall.ETIMEDOUT: //nolint:errorlint // it is never wrapped
		return true, syscall.ETIMEDOUT
	}
	return true, syscall.ECONNREFUSED
}

func (c *conn) Peek(p []byte) (int, error) {
	if err := c.WaitReadable(); err != nil {
		return 0, err
	}
	if c.received.Len() == 0 {
		return 0, c.ending()
	}
	return copy(p, c.received.Bytes()), nil
}
