//go:build unix

package kernel

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
)

var (
	errNotListening = errors.New("the socket is not listening; pass the file of a TCP or Unix listener")
	errListening    = errors.New("the socket is listening; use FileListener")
	errForeign      = errors.New("the socket is not a TCP, UDP or Unix one")
)

// AdoptListener makes a listener of a duplicate of source's descriptor.
func (Network) AdoptListener(source syscall.Conn) (transport.Listener, transport.Protocol, error) {
	s, local, err := adopt(source, true)
	if err != nil {
		return nil, 0, err
	}
	return &listener{socket: s, path: local.Path}, s.protocol, nil
}

// AdoptConn makes a connection or a datagram socket of a duplicate of source's descriptor.
func (Network) AdoptConn(source syscall.Conn) (transport.Stream, transport.Protocol, error) {
	s, _, err := adopt(source, false)
	if err != nil {
		return nil, 0, err
	}
	return s, s.protocol, nil
}

func adopt(source syscall.Conn, listening bool) (s *socket, local transport.Addr, err error) {
	// Unlike os.File.Fd, this does not switch the socket to blocking mode under its other users.
	raw, err := source.SyscallConn()
	if err != nil {
		return nil, local, err
	}
	controlErr := raw.Control(func(sysfd uintptr) { s, local, err = adoptDescriptor(int(sysfd), listening) })
	if controlErr != nil {
		return nil, local, controlErr
	}
	return s, local, err
}

func adoptDescriptor(sysfd int, listening bool) (*socket, transport.Addr, error) {
	protocol, local, err := identify(sysfd)
	if err != nil {
		return nil, local, err
	}
	// Darwin cannot answer this; there the first Accept or Read fails instead.
	accepts, err := unix.GetsockoptInt(sysfd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN)
	knownToListen := err == nil && accepts != 0
	knownNotToListen := protocol.IsDatagram() || err == nil && accepts == 0
	switch {
	case listening && knownNotToListen:
		return nil, local, errNotListening
	case !listening && knownToListen:
		return nil, local, errListening
	}

	if err := unix.SetNonblock(sysfd, true); err != nil {
		return nil, local, os.NewSyscallError("fcntl", err)
	}
	twin, err := duplicate(sysfd)
	if err != nil {
		return nil, local, os.NewSyscallError("fcntl", err)
	}
	s := newSocket(twin, protocol, local.IP.Is6())
	s.local = local.Net(protocol)
	if peer, err := peerAddr(twin); err == nil {
		s.remote = peer.Net(protocol)
	}
	s.expose()
	return s, local, nil
}

func identify(sysfd int) (protocol transport.Protocol, local transport.Addr, err error) {
	kind, err := unix.GetsockoptInt(sysfd, unix.SOL_SOCKET, unix.SO_TYPE)
	if err != nil {
		return 0, local, os.NewSyscallError("getsockopt", err)
	}
	name, err := unix.Getsockname(sysfd)
	if err != nil {
		return 0, local, os.NewSyscallError("getsockname", err)
	}
	var candidates []transport.Protocol
	switch name.(type) {
	case *unix.SockaddrInet4, *unix.SockaddrInet6:
		candidates = []transport.Protocol{transport.TCP, transport.UDP}
	case *unix.SockaddrUnix:
		candidates = []transport.Protocol{transport.Unix, transport.UnixGram, transport.UnixPacket}
	}
	for _, candidate := range candidates {
		if kindOf(candidate) == kind {
			return candidate, fromSockaddr(name), nil
		}
	}
	return 0, local, errForeign
}
