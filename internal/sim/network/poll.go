package network

import (
	"net"
	"syscall"
	"time"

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

// Conduit is a socket of a World's that carries data.
type Conduit interface {
	transport.Stream
	// TakeError returns the errno that the next call would fail with, or nil. A kernel reports each only once.
	TakeError() error
	// Unread returns how many bytes wait to be read; for datagrams, those of the first.
	Unread() int
}

// Connection is a stream socket of a World's.
type Connection interface {
	Conduit
	// Dialled reports whether its dial has ended, and whether that succeeded.
	Dialled() (ended, established bool)
	// Receive returns up to limit bytes, or a whole message if the protocol keeps their bounds. They are
	// valid until the next switch. With peek it consumes nothing.
	Receive(limit int, peek bool) ([]byte, error)
	// SetUserTimeout is TCP_USER_TIMEOUT: how long the peer may leave data or probes unanswered.
	SetUserTimeout(d time.Duration)
}

// Packet is a datagram socket of a World's.
type Packet interface {
	Conduit
	transport.Packet
	// Connect makes remote its only sender, and the destination of a datagram that names none.
	Connect(remote transport.Addr) error
	// Send keeps d's payload. It fills in the addresses that d leaves out.
	Send(d Datagram) error
	// Receive returns the next datagram, whose payload must not be changed. With peek it consumes nothing.
	Receive(peek bool) (Datagram, error)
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

func (c *conn) stopDialTimer() {
	if c.dialTimer != nil {
		c.dialTimer.Stop()
		c.dialTimer = nil
	}
}

func (c *conn) writable() bool {
	if c.broken {
		return true
	}
	return c.established && (c.writeEnded || c.room() > 0)
}

func (c *conn) Dialled() (ended, established bool) { return c.established || c.broken, c.established }
