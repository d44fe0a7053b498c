//go:build unix

package kernel

import (
	"net"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
)

// inFamily spells a as s's address family needs it. Afterwards the IP's length tells the family,
// and an address without an IP is a path.
func (s *socket) inFamily(a transport.Addr) (transport.Addr, error) {
	switch {
	case s.protocol.IsUnix():
	case s.ipv6 && a.IsWildcard():
		a.IP = netip.IPv6Unspecified()
	case s.ipv6 && a.IP.Is4():
		a.IP = netip.AddrFrom16(a.IP.As16())
	case s.ipv6:
	case a.IsWildcard():
		a.IP = netip.IPv4Unspecified()
	case a.IP.Unmap().Is4():
		a.IP = a.IP.Unmap()
	default:
		return a, &net.AddrError{Err: "non-IPv4 address", Addr: a.IP.String()}
	}
	return a, nil
}

// toSockaddr converts the result of [socket.inFamily].
func toSockaddr(a transport.Addr) unix.Sockaddr {
	switch {
	case a.IP.Is4():
		return &unix.SockaddrInet4{Addr: a.IP.As4(), Port: int(a.Port)}
	case a.IP.Is6():
		return &unix.SockaddrInet6{Addr: a.IP.As16(), Port: int(a.Port), ZoneId: zoneIndex(a.IP.Zone())}
	default:
		return &unix.SockaddrUnix{Name: a.Path}
	}
}

func fromSockaddr(sa unix.Sockaddr) transport.Addr {
	switch sa := sa.(type) {
	case *unix.SockaddrInet4:
		return transport.Addr{IP: netip.AddrFrom4(sa.Addr), Port: uint16(sa.Port)}
	case *unix.SockaddrInet6:
		return transport.Addr{IP: netip.AddrFrom16(sa.Addr).WithZone(zoneName(sa.ZoneId)), Port: uint16(sa.Port)}
	case *unix.SockaddrUnix:
		return transport.Addr{Path: sa.Name}
	default:
		return transport.Addr{}
	}
}
