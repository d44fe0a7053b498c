package portable

import (
	"cmp"
	"net"
	"time"

	"github.com/greenhub/greenhub/internal/transport"
)

type listener struct {
	socket
	listener net.Listener
	protocol transport.Protocol
	accepted net.Conn // fetched and not yet taken
	failure  error
}

func newListener(l net.Listener, protocol transport.Protocol, exposed bool) *listener {
	setDeadline := l.(interface{ SetDeadline(time.Time) error }).SetDeadline
	return &listener{
		socket:   socket{handle: l.(handle), local: l.Addr(), setFetchLimit: setDeadline, slowClose: exposed},
		listener: l, protocol: protocol,
	}
}

func (l *listener) Accept() (transport.Stream, error) {
	var conn net.Conn
	var exposed bool // options are inherited
	var err error
	interrupted := l.awaitInput("Accept", func() bool {
		conn, err, l.accepted, l.failure = l.accepted, l.failure, nil, nil
		if exposed = l.slowClose; conn == nil && err == nil {
			l.fetch(l.receive)
			return false
		}
		l.gates[transport.Read].Consumed(0)
		return true
	})
	if err = cmp.Or(interrupted, err); err != nil {
		return nil, err
	}
	return wrap(conn, l.protocol, exposed), nil
}

func (l *listener) receive() (keep func()) {
	conn, err := l.listener.Accept()
	return func() {
		if l.accepted, l.failure = conn, fetchFailure(err); l.closed() {
			l.resetAccepted()
		}
	}
}

// resetAccepted resets a client that nobody took, as the system does to those still in the backlog.
func (l *listener) resetAccepted() {
	if tcp, ok := l.accepted.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	if l.accepted != nil {
		_ = l.accepted.Close()
		l.accepted = nil
	}
}

func (l *listener) SetUnlinkOnClose(unlink bool) {
	_ = l.ifOpen(func() error {
		if unix, ok := l.listener.(*net.UnixListener); ok {
			unix.SetUnlinkOnClose(unlink)
		}
		return nil
	})
}

func (l *listener) Close() error {
	return l.shut(func() bool {
		l.resetAccepted()
		return false
	})
}
