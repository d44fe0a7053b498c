package network

import (
	"net"

	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/transport"
)

type listener struct {
	socket
	backlog ring.Queue[*conn]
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
	delete(l.host.listeners, portOf(l.local))
	for l.backlog.Len() > 0 {
		c := l.backlog.Pop()
		c.resetOnClose = true
		_ = c.Close()
	}
	return nil
}
