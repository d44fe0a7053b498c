package network

import (
	"net"
	"os"
	"slices"
	"syscall"

	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/transport"
)

type listener struct {
	socket
	backlog ring.Queue[*conn]
}

// Listen accepts connections at b's address, which it picks if b has none.
func (b *Binding) Listen() (transport.Listener, error) {
	var err error
	switch {
	case b.life.IsDown():
		return nil, net.ErrClosed
	case b.Protocol.IsUnix() && !b.Bound():
		err = syscall.EINVAL
	case !b.Bound():
		err = b.bindIP(transport.Addr{})
	case b.Protocol.IsTCP() && slices.ContainsFunc(b.host.ports[b.port], b.conflictsWith):
		err = syscall.EADDRINUSE // another that reuses the address has listened first
	}
	if err != nil {
		return nil, os.NewSyscallError("listen", err)
	}
	l := new(listener)
	l.init(b.host, b.Protocol, b.local)
	l.open(l, b)
	b.listener = l
	return l, nil
}

// admit opens c, the far end of a dial, and queues it for Accept.
func (l *listener) admit(c *conn) {
	c.established = true
	if l.protocol.IsTCP() {
		c.open(c, l.binding)
	} else {
		c.openUnbound() // a name is free again once its listener has closed
	}
	l.backlog.Push(c)
	l.changed()
}

func (l *listener) Accept() (transport.Stream, error) {
	if err := l.await(transport.Read, "Accept", func() bool { return l.backlog.Len() > 0 }); err != nil {
		return nil, err
	}
	return l.backlog.Pop(), nil
}

func (l *listener) Pending() bool { return l.backlog.Len() > 0 }

func (*listener) SetUnlinkOnClose(bool) {}

func (l *listener) Close() error {
	if !l.shut() {
		return net.ErrClosed
	}
	l.binding.listener = nil
	for l.backlog.Len() > 0 {
		c := l.backlog.Pop()
		c.resetOnClose = true
		_ = c.Close()
	}
	return nil
}
