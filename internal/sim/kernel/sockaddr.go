//go:build linux && (amd64 || arm64)

package kernel

import (
	"encoding/binary"
	"net"
	"net/netip"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
)

// The network has only IPv4. An IPv6 socket sees it as a dual-stack one does, and ::1 is 127.0.0.1.

// address returns the socket address that argument i points to, and whose length is the next.
func (c call) address(i int) transport.Addr { return parseAddress(c.bytes(i)) }

func parseAddress(raw []byte) (a transport.Addr) {
	if len(raw) < 2 {
		return a
	}
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_UNIX:
		return transport.Addr{Path: strings.TrimRight(string(raw[2:]), "\x00")}
	case family == unix.AF_INET && len(raw) >= unix.SizeofSockaddrInet4:
		a.IP = netip.AddrFrom4([4]byte(raw[4:]))
	case family == unix.AF_INET6 && len(raw) >= unix.SizeofSockaddrInet6:
		a.IP = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	default:
		return a
	}
	a.Port = binary.BigEndian.Uint16(raw[2:])
	if a.IP == netip.IPv6Loopback() {
		a.IP = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	} else if a.IP.IsUnspecified() {
		a.IP = netip.IPv4Unspecified()
	}
	return a
}

func addressOf(addr net.Addr) transport.Addr {
	if ip, ok := addr.(interface{ AddrPort() netip.AddrPort }); ok {
		return transport.Addr{IP: ip.AddrPort().Addr().Unmap(), Port: ip.AddrPort().Port()}
	}
	return transport.Addr{Path: addr.String()}
}

// putAddress stores at most *size bytes of a at to, unless that is nil, and sets *size to its whole length.
func (s *socket) putAddress(a transport.Addr, to *byte, size *uint32) {
	if to == nil {
		return
	}
	var raw [unix.SizeofSockaddrUnix]byte
	binary.NativeEndian.PutUint16(raw[:], uint16(s.family))
	binary.BigEndian.PutUint16(raw[2:], a.Port)
	var length int
	ip := a.IP.As16()
	switch s.family {
	case unix.AF_UNIX:
		length = 2 + copy(raw[2:], a.Path)
	case unix.AF_INET:
		length = unix.SizeofSockaddrInet4
		copy(raw[4:], ip[12:])
	default:
		length = unix.SizeofSockaddrInet6
		if !a.IsWildcard() {
			copy(raw[8:], ip[:])
		}
	}
	copy(unsafe.Slice(to, *size), raw[:length])
	*size = uint32(length)
}
