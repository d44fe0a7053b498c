//go:build unix

package kernel

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
)

// open makes a socket that is neither bound nor connected.
func open(protocol transport.Protocol, ipv6 bool) (*socket, error) {
	family := unix.AF_INET
	switch {
	case protocol.IsUnix():
		family = unix.AF_UNIX
	case ipv6:
		family = unix.AF_INET6
	}
	sysfd, err := newDescriptor(family, kindOf(protocol))
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	s := newSocket(sysfd, protocol, ipv6)
	if err := s.setDefaults(); err != nil {
		s.discard()
		return nil, err
	}
	return s, nil
}

func kindOf(protocol transport.Protocol) int {
	switch {
	case protocol.IsDatagram():
		return unix.SOCK_DGRAM
	case protocol == transport.UnixPacket:
		return unix.SOCK_SEQPACKET
	default:
		return unix.SOCK_STREAM
	}
}

// Pair makes two Unix sockets that are connected to each other.
func (Network) Pair(protocol transport.Protocol) (a, b transport.Stream, err error) {
	pair, err := newDescriptorPair(kindOf(protocol))
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	nameless := transport.Addr{}.Net(protocol)
	end := func(sysfd int) *socket {
		s := newSocket(sysfd, protocol, false)
		s.local = nameless
		s.remote = nameless
		return s
	}
	return end(pair[0]), end(pair[1]), nil
}

func (s *socket) setDefaults() error {
	if s.ipv6 {
		// Systems differ in their default, so it is always spelled out.
		only := 0
		if s.protocol.OnlyIPv6() {
			only = 1
		}
		err := s.set(sockopt{unix.IPPROTO_IPV6, unix.IPV6_V6ONLY}, only)
		// A system that has no dual-stack sockets still has plain IPv6 ones.
		if err != nil && only == 1 {
			return err
		}
	}
	if s.protocol.IsUDP() {
		return s.set(sockopt{unix.SOL_SOCKET, unix.SO_BROADCAST}, 1)
	}
	return nil
}

// discard closes a socket whose setting up has failed; that failure is the one to report.
func (s *socket) discard() { _ = s.Close() }

// control runs e's hook, telling it the IP version that was chosen.
func (s *socket) control(e transport.Endpoint, addr transport.Addr) error {
	if e.Control == nil {
		return nil
	}
	network := s.protocol.String()
	switch {
	case s.protocol.IsUnix():
	case s.ipv6:
		network = strings.TrimSuffix(network, "6") + "6"
	default:
		network = strings.TrimSuffix(network, "4") + "4"
	}
	s.expose()
	return e.Control(network, addr.Net(s.protocol).String(), rawSocket{s})
}

func (s *socket) bind(addr transport.Addr) error {
	addr, err := s.inFamily(addr)
	if err != nil {
		return err
	}
	return s.result("bind", s.fd.Inspect(func(sysfd int) error { return unix.Bind(sysfd, toSockaddr(addr)) }))
}
