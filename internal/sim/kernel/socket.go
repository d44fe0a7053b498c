//go:build linux && (amd64 || arm64)

package kernel

import (
	"cmp"
	"errors"
	"maps"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/network"
	"github.com/greenhub/greenhub/internal/transport"
)

// socket is a socket of the in-memory network.
type socket struct {
	endpoint
	family, kind int
	binding      *network.Binding // nil if it was born connected
	end          network.Pollable // nil for a stream that has neither listened nor dialled
	options      map[optionName]int
}

// socketFlags may be added to a socket's kind. They have the values of open's.
const socketFlags = unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK

// protocols has the sockets that there are, by family and kind.
var protocols = map[[2]int]transport.Protocol{
	{unix.AF_INET, unix.SOCK_STREAM}:    transport.TCP4,
	{unix.AF_INET, unix.SOCK_DGRAM}:     transport.UDP4,
	{unix.AF_INET6, unix.SOCK_STREAM}:   transport.TCP,
	{unix.AF_INET6, unix.SOCK_DGRAM}:    transport.UDP,
	{unix.AF_UNIX, unix.SOCK_STREAM}:    transport.Unix,
	{unix.AF_UNIX, unix.SOCK_DGRAM}:     transport.UnixGram,
	{unix.AF_UNIX, unix.SOCK_SEQPACKET}: transport.UnixPacket,
}

func (k *Kernel) socket(family, kindAndFlags, number int) (int64, error) {
	if family == unix.AF_NETLINK && number == unix.NETLINK_ROUTE {
		return k.netlinkSocket(kindAndFlags), nil
	}
	s := &socket{family: family, kind: kindAndFlags &^ socketFlags}
	protocol, known := protocols[[2]int{family, s.kind}]
	if !known || number != 0 && number != s.protocolNumber() {
		return 0, refuseWith("the family %d, type %d and protocol %d", family, s.kind, number)
	}
	s.binding = k.world.NewBinding(protocol)
	if protocol.IsDatagram() {
		s.attach(s.binding.Packet())
	}
	return k.addSocket(s, kindAndFlags), nil
}

func (k *Kernel) socketPair(family, kindAndFlags int, fds *[2]int32) error {
	kind := kindAndFlags &^ socketFlags
	protocol := protocols[[2]int{family, kind}]
	if !protocol.IsUnix() {
		return unix.EOPNOTSUPP
	}
	a, b, err := k.world.Pair(protocol)
	if err != nil {
		return err
	}
	for i, end := range [...]transport.Stream{a, b} {
		s := &socket{family: family, kind: kind}
		s.attach(end)
		fds[i] = int32(k.addSocket(s, kindAndFlags))
	}
	return nil
}

func (k *Kernel) addSocket(s *socket, flags int) int64 {
	return k.addEndpoint(&s.endpoint, s, unix.O_RDWR|flags&socketFlags)
}

func (s *socket) protocolNumber() int {
	switch {
	case s.family == unix.AF_UNIX:
		return 0
	case s.kind == unix.SOCK_STREAM:
		return unix.IPPROTO_TCP
	}
	return unix.IPPROTO_UDP
}

// attach makes s stand for end.
func (s *socket) attach(end transport.Socket) {
	s.end = end.(network.Pollable)
	s.end.Poll(s.report)
	s.applyOptions()
	s.reportEvents() // it may have been watched before it had an end
}

func (s *socket) reportEvents() {
	if s.end != nil {
		s.end.ReportEvents()
	}
}

func (s *socket) release() {
	if s.end != nil {
		_ = s.end.Close() // it fails only if its host's life has ended
	}
	if s.binding != nil {
		s.binding.Release()
	}
	s.report(false, false) // for the calls that block
}

func (k *Kernel) socketCall(s *socket, c call) (int64, error) {
	switch c.trap {
	case unix.SYS_BIND:
		return 0, s.bind(c.bytes(1))
	case unix.SYS_LISTEN:
		return 0, s.listen()
	case unix.SYS_ACCEPT4:
		return k.accept(s, c)
	case unix.SYS_CONNECT:
		return 0, s.connect(c.bytes(1))
	case unix.SYS_SHUTDOWN:
		return 0, s.shutdown(c.int(1))
	case unix.SYS_GETSOCKNAME:
		c.returnAddress(s.formatAddress(s.local()))
		return 0, nil
	case unix.SYS_GETPEERNAME:
		peer, connected := s.peer()
		if !connected {
			return 0, unix.ENOTCONN
		}
		c.returnAddress(s.formatAddress(peer))
		return 0, nil
	case unix.SYS_GETSOCKOPT:
		return 0, k.noteUnknownOption(s.getOption(optionName{c.int(1), c.int(2)}, pointer[byte](c, 3), pointer[uint32](c, 4)))
	case unix.SYS_SETSOCKOPT:
		return 0, k.noteUnknownOption(s.setOption(optionName{c.int(1), c.int(2)}, c.bytes(3)))
	case unix.SYS_IOCTL:
		return 0, s.ioctl(uint32(c.int(1)), pointer[int32](c, 2))
	}
	return transfer{s, &s.endpoint}.call(c)
}

func (s *socket) local() transport.Addr {
	if s.end == nil {
		return s.binding.Local()
	}
	return addressOf(s.end.LocalAddr())
}

func (s *socket) peer() (a transport.Addr, connected bool) {
	switch end := s.end.(type) {
	case network.Connection:
		_, established := end.Dialled()
		return addressOf(end.RemoteAddr()), established
	case network.Packet:
		if remote := end.RemoteAddr(); remote != nil {
			return addressOf(remote), true
		}
	}
	return a, false
}

func (s *socket) bind(address []byte) error {
	local, err := s.parseAddress(address)
	switch {
	case err != nil:
		return err
	case s.binding == nil:
		return unix.EINVAL
	case local.IP.Is4() && s.binding.Protocol.OnlyIPv6():
		return unix.EINVAL
	}
	return s.binding.Bind(local)
}

func (s *socket) listen() error {
	switch s.end.(type) {
	case transport.Listener:
		return nil
	case network.Packet:
		return unix.EOPNOTSUPP
	case network.Connection:
		return unix.EINVAL
	}
	listener, err := s.binding.Listen()
	if err == nil {
		s.attach(listener)
	}
	return err
}

func (s *socket) connect(address []byte) error {
	remote, err := s.parseAddress(address)
	if err != nil {
		return err
	}
	switch end := s.end.(type) {
	case network.Packet:
		return end.Connect(remote)
	case network.Connection:
		return cmp.Or[error](s.awaitDial(end, unix.EALREADY), unix.EISCONN)
	case transport.Listener:
		return unix.EISCONN
	}
	conn, err := s.binding.Dial(remote)
	if err != nil {
		return err
	}
	s.attach(conn)
	return s.awaitDial(conn, unix.EINPROGRESS)
}

// awaitDial returns how conn's dial has ended, or unfinished if s must not wait for that.
func (s *socket) awaitDial(conn network.Connection, unfinished unix.Errno) error {
	err := s.await("a dial", func() bool {
		ended, _ := conn.Dialled()
		return ended || s.closed()
	})
	switch _, established := conn.Dialled(); {
	case errors.Is(err, unix.EAGAIN):
		return unfinished
	case established:
		return nil
	}
	return cmp.Or[error](err, conn.TakeError(), unix.ECONNABORTED)
}

func (k *Kernel) accept(s *socket, c call) (int64, error) {
	listener, ok := s.end.(transport.Listener)
	if !ok {
		return 0, unix.EINVAL
	}
	stream, err := listener.Accept()
	for errors.Is(err, unix.EAGAIN) && s.blocks() {
		if err = s.awaitReport(); err == nil {
			stream, err = listener.Accept()
		}
	}
	if err != nil {
		return 0, err
	}
	accepted := &socket{family: s.family, kind: s.kind, options: maps.Clone(s.options)}
	accepted.attach(stream)
	c.returnAddress(s.formatAddress(addressOf(stream.RemoteAddr())))
	return k.addSocket(accepted, c.int(3)), nil
}

func (s *socket) shutdown(how int) (err error) {
	stream, ok := s.end.(transport.Stream)
	switch {
	case how < unix.SHUT_RD || how > unix.SHUT_RDWR:
		return unix.EINVAL
	case !ok:
		return unix.ENOTCONN
	}
	if how != unix.SHUT_WR {
		err = stream.Shutdown(transport.Read)
	}
	if how != unix.SHUT_RD {
		err = stream.Shutdown(transport.Write)
	}
	return err
}

func (s *socket) ioctl(request uint32, result *int32) error {
	conduit, ok := s.end.(network.Conduit)
	switch {
	case request != unix.SIOCINQ:
		return refuseWith("the request %#x to a socket", request)
	case !ok:
		return unix.EINVAL
	}
	*result = int32(conduit.Unread())
	return nil
}
