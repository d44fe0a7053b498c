//go:build linux && (amd64 || arm64)

package kernel

import (
	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/network"
	"github.com/greenhub/greenhub/internal/transport"
)

// socket is a descriptor for the in-memory network. It never waits.
type socket struct {
	family   int
	protocol transport.Protocol
	end      network.Pollable // nil until it is bound or connected
	options  []option
	ready    func(read, write, unusual bool) // nil unless watched
}

func (k *Kernel) socket(family, kind int) (int64, error) {
	s := &socket{family: family}
	kind &^= unix.SOCK_CLOEXEC
	ip := family == unix.AF_INET || family == unix.AF_INET6
	stream := kind == unix.SOCK_STREAM|unix.SOCK_NONBLOCK
	datagram := kind == unix.SOCK_DGRAM|unix.SOCK_NONBLOCK
	switch {
	case ip && stream:
		s.protocol = transport.TCP
	case ip && datagram:
		s.protocol = transport.UDP
	case family == unix.AF_UNIX && stream:
		s.protocol = transport.Unix
	default:
		return 0, errNotSimulated
	}
	return k.add(s), nil
}

func (s *socket) watch(ready func(read, write, unusual bool)) {
	s.ready = ready
	if s.end != nil {
		s.end.ReportEvents()
	}
}

// attach makes s stand for end, in place of what it was bound as.
func (s *socket) attach(end transport.Socket, err error) error {
	if err != nil {
		return err
	}
	s.end = end.(network.Pollable)
	s.end.Poll(func(read, write bool) {
		if s.ready != nil {
			s.ready(read, write, false)
		}
	})
	for _, o := range s.options {
		s.apply(o)
	}
	s.end.ReportEvents() // it may have been watched before it had an end
	return nil
}

func (s *socket) close() error {
	if s.end != nil {
		_ = s.end.Close() // it fails only if a crash came first
	}
	return nil
}

func (k *Kernel) socketCall(s *socket, c call) (int64, error) {
	switch c.trap {
	case unix.SYS_BIND:
		return 0, k.bind(s, c.address(1))
	case unix.SYS_LISTEN:
		if _, bound := s.end.(transport.Listener); !bound {
			return 0, errNotSimulated
		}
		return 0, nil
	case unix.SYS_ACCEPT4:
		return k.accept(s, c)
	case unix.SYS_CONNECT:
		return 0, k.connect(s, c.address(1))
	case unix.SYS_GETSOCKNAME:
		s.putAddress(s.local(), pointer[byte](c, 1), pointer[uint32](c, 2))
		return 0, nil
	case unix.SYS_GETSOCKOPT:
		return 0, s.getOption(c)
	case unix.SYS_SETSOCKOPT:
		s.setOption(c)
		return 0, nil
	case unix.SYS_FCNTL, unix.SYS_IOCTL, unix.SYS_FSTAT, unix.SYS_DUP:
		return 0, errNotSimulated
	}
	stream, open := s.end.(transport.Stream)
	switch {
	case !open, c.trap == unix.SYS_GETPEERNAME && stream.RemoteAddr() == nil:
		return 0, unix.ENOTCONN
	case c.trap == unix.SYS_GETPEERNAME:
		s.putAddress(addressOf(stream.RemoteAddr()), pointer[byte](c, 1), pointer[uint32](c, 2))
		return 0, nil
	case c.trap == unix.SYS_SHUTDOWN:
		return 0, shutdown(stream, c.int(1))
	}
	return k.transfer(s, stream, c)
}

func (s *socket) local() transport.Addr {
	if s.end == nil {
		return transport.Addr{}
	}
	return addressOf(s.end.LocalAddr())
}

// bind makes a stream socket a listener. If a connect follows, it replaces the listener.
func (k *Kernel) bind(s *socket, local transport.Addr) error {
	e := transport.Endpoint{Protocol: s.protocol, Local: local}
	switch {
	case s.end != nil:
		return unix.EINVAL
	case s.protocol.IsDatagram():
		return s.attach(k.world.ListenPacket(e))
	}
	return s.attach(k.world.Listen(e))
}

func (k *Kernel) connect(s *socket, remote transport.Addr) error {
	if _, connected := s.end.(network.Connection); connected {
		return unix.EISCONN
	}
	e := transport.Endpoint{Protocol: s.protocol, Local: s.local(), Remote: remote}
	_ = s.close()
	if err := s.attach(k.world.BeginDial(e)); err != nil || s.protocol.IsDatagram() {
		return err
	}
	return unix.EINPROGRESS
}

func (k *Kernel) accept(s *socket, c call) (int64, error) {
	listener, ok := s.end.(transport.Listener)
	if !ok {
		return 0, unix.EINVAL
	}
	stream, err := listener.Accept()
	accepted := &socket{family: s.family, protocol: s.protocol}
	if err := accepted.attach(stream, err); err != nil {
		return 0, err
	}
	s.putAddress(addressOf(stream.RemoteAddr()), pointer[byte](c, 1), pointer[uint32](c, 2))
	return k.add(accepted), nil
}

func shutdown(stream transport.Stream, how int) (err error) {
	if how != unix.SHUT_WR {
		err = stream.Shutdown(transport.Read)
	}
	if how != unix.SHUT_RD {
		err = stream.Shutdown(transport.Write)
	}
	return err
}
