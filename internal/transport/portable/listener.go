package portable

import (
	"net"
	"time"

	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

type listener struct {
	socket
	listener  net.Listener
	protocol  transport.Protocol
	accepting offhub.Call[net.Conn]
}

func newListener(inner net.Listener, protocol transport.Protocol, exposed bool) *listener {
	l := &listener{listener: inner, protocol: protocol}
	l.handle = inner.(handle)
	l.local = inner.Addr()
	l.setFetchLimit = inner.(interface{ SetDeadline(time.Time) error }).SetDeadline
	l.slowClose = exposed
	l.fetcher = &l.accepting
	l.accepting.Init(&l.mu, l.acceptEnded)
	return l
}

func (l *listener) Accept() (transport.Stream, error) {
	var accepted offhub.Result[net.Conn]
	var exposed bool
	interrupted := l.awaitInput("Accept", func() bool {
		if !l.accepting.Ready() {
			l.prepareFetch()
			l.accepting.Start(l.listener.Accept)
			return false
		}
		accepted = l.accepting.Take()
		exposed = l.slowClose // a client inherits the listener's options
		l.gates[transport.Read].Consumed(0)
		return true
	})
	if interrupted != nil {
		return nil, interrupted
	}
	conn, err := accepted.Get()
	if err != nil {
		return nil, bare(err)
	}
	return wrap(conn, l.protocol, exposed), nil
}

// acceptEnded runs under the lock after each fetch.
func (l *listener) acceptEnded() {
	l.fetchEnded()
	if gaveUp(l.accepting.Peek().Err) {
		l.accepting.Take()
	}
	if l.closed() {
		l.resetAccepted()
	}
}

// resetAccepted resets a client that nobody took, as the system does to those still in the backlog.
func (l *listener) resetAccepted() {
	conn := l.accepting.Take().Value
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	if conn != nil {
		_ = conn.Close()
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
