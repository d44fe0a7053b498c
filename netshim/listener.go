package netshim

import (
	"net"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/transport"
)

// listener has the methods that TCP and Unix listeners share.
type listener struct {
	socket   transport.Listener
	protocol transport.Protocol
}

func (l *listener) opened() transport.Listener {
	if l.socket == nil {
		panic("netshim: a zero listener cannot be used; get one from Listen")
	}
	return l.socket
}

func (l *listener) accept() (transport.Stream, error) {
	stream, err := l.opened().Accept()
	if err != nil {
		return nil, l.opError("accept", acceptCause(err))
	}
	return stream, nil
}

// Addr returns the address that the listener is bound to, even after Close. Do not modify it.
func (l *listener) Addr() net.Addr { return l.opened().LocalAddr() }

// Close stops listening and fails every waiting Accept with [net.ErrClosed]. Connections that have
// been accepted stay open.
func (l *listener) Close() error { return l.opError("close", l.opened().Close()) }

// SetDeadline sets when Accept fails with [os.ErrDeadlineExceeded], even if it is already waiting.
// The zero time means never.
func (l *listener) SetDeadline(t time.Time) error { return l.opened().SetDeadline(transport.Read, t) }

// File returns a duplicate of the listening socket, for [FileListener] or a child process. The
// caller closes it. It must stay non-blocking while the listener is in use, or Accept stalls the hub.
func (l *listener) File() (*os.File, error) {
	f, err := l.opened().File(fileName(l.protocol, l.Addr(), nil))
	return f, l.opError("file", err)
}

// SyscallConn gives access to the descriptor. Only the result's Control method works.
func (l *listener) SyscallConn() (syscall.RawConn, error) {
	raw, err := l.opened().Raw()
	if err != nil {
		return nil, l.opError("raw-control", err)
	}
	return rawListener{raw, l}, nil
}

func (l *listener) opError(op string, err error) error {
	if err == nil {
		return nil
	}
	return &net.OpError{Op: op, Net: l.protocol.String(), Addr: l.Addr(), Err: err}
}
