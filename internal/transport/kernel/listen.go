//go:build unix

package kernel

import (
	"errors"
	"math"
	"net/netip"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
)

// backlog is the longest accept queue that the system allows. Older kernels keep it in 16 bits.
var backlog = sync.OnceValue(func() int {
	limit, err := backlogLimit()
	if err != nil || limit <= 0 {
		return unix.SOMAXCONN
	}
	return min(limit, math.MaxUint16)
})

// Listen binds a new socket and listens on it.
func (Network) Listen(e transport.Endpoint) (transport.Listener, error) {
	s, err := openBound(e)
	if err != nil {
		return nil, err
	}
	l := &listener{socket: s, path: e.Local.Path}
	l.unlink.Store(true)
	if err := s.fd.Inspect(func(sysfd int) error { return unix.Listen(sysfd, backlog()) }); err != nil {
		_ = l.Close() // This removes the path that bind made.
		return nil, s.result("listen", err)
	}
	return l, nil
}

// ListenPacket binds a new datagram socket.
func (Network) ListenPacket(e transport.Endpoint) (transport.Packet, error) {
	s, err := openBound(e)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func openBound(e transport.Endpoint) (*socket, error) {
	s, err := openFor(e.Protocol, e.Local)
	if err != nil {
		return nil, err
	}
	if err := s.occupy(e); err != nil {
		s.discard()
		return nil, err
	}
	return s, nil
}

// openFor picks the family for a local address. A wildcard gets one socket for both IP versions
// where the system has such a thing.
func openFor(protocol transport.Protocol, local transport.Addr) (*socket, error) {
	if protocol.IsUnix() || protocol.OnlyIPv4() || protocol.OnlyIPv6() {
		return open(protocol, protocol.OnlyIPv6())
	}
	const hasDualStack = runtime.GOOS != "openbsd" && runtime.GOOS != "dragonfly"
	if !local.IsWildcard() || !hasDualStack {
		return open(protocol, local.IP.Is6())
	}
	s, err := open(protocol, true)
	if errors.Is(err, unix.EAFNOSUPPORT) || errors.Is(err, unix.EPROTONOSUPPORT) {
		return open(protocol, false)
	}
	return s, err
}

// occupy binds s to e.Local with the options that a server needs.
func (s *socket) occupy(e transport.Endpoint) error {
	local := e.Local
	multicast := s.protocol.IsUDP() && local.IP.IsMulticast()
	if multicast {
		local.IP = netip.Addr{} // One port serves every group, and every program that joins one.
	}
	if s.protocol.IsTCP() || multicast {
		if err := s.set(sockopt{unix.SOL_SOCKET, unix.SO_REUSEADDR}, 1); err != nil {
			return err
		}
	}
	if multicast && soShareMulticast != missing {
		if err := s.set(sockopt{unix.SOL_SOCKET, soShareMulticast}, 1); err != nil {
			return err
		}
	}
	if e.ReusePort {
		if err := s.set(sockopt{unix.SOL_SOCKET, soReusePort}, 1); err != nil {
			return err
		}
	}
	if err := s.control(e, e.Local); err != nil {
		return err
	}
	if err := s.bind(local); err != nil {
		return err
	}
	return s.learnLocalAddr()
}
