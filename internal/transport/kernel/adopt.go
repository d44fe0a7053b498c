//go:build unix

package kernel

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
)

var errNotListening = errors.New("the socket is not listening; pass the file of a TCP or Unix listener")

// AdoptListener makes a listener of a duplicate of f's descriptor.
func AdoptListener(f *os.File) (transport.Listener, transport.Protocol, error) {
	// Unlike f.Fd, this does not switch the socket to blocking mode under its other users.
	raw, err := f.SyscallConn()
	if err != nil {
		return nil, 0, err
	}
	var l *listener
	if closed := raw.Control(func(sysfd uintptr) { l, err = adoptListener(int(sysfd)) }); closed != nil {
		return nil, 0, closed
	}
	if err != nil {
		return nil, 0, err
	}
	return l, l.protocol, nil
}

func adoptListener(sysfd int) (*listener, error) {
	kind, err := unix.GetsockoptInt(sysfd, unix.SOL_SOCKET, unix.SO_TYPE)
	if err != nil {
		return nil, os.NewSyscallError("getsockopt", err)
	}
	name, err := unix.Getsockname(sysfd)
	if err != nil {
		return nil, os.NewSyscallError("getsockname", err)
	}
	local := fromSockaddr(name)
	_, isUnix := name.(*unix.SockaddrUnix)
	var protocol transport.Protocol
	switch {
	case kind == unix.SOCK_STREAM && local.IP.IsValid():
		protocol = transport.TCP
	case kind == unix.SOCK_STREAM && isUnix:
		protocol = transport.Unix
	case kind == unix.SOCK_SEQPACKET && isUnix:
		protocol = transport.UnixPacket
	default:
		return nil, errNotListening
	}
	// Darwin cannot answer this; there the first Accept fails instead.
	if listening, err := unix.GetsockoptInt(sysfd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); err == nil && listening == 0 {
		return nil, errNotListening
	}

	if err := unix.SetNonblock(sysfd, true); err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	twin, err := duplicate(sysfd)
	if err != nil {
		return nil, os.NewSyscallError("fcntl", err)
	}
	s := newSocket(twin, protocol, local.IP.Is6())
	s.local = local.Net(protocol)
	s.expose()
	return &listener{socket: s, path: local.Path}, nil
}
