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

// parseAddress reads a socket address that was given to s. An IPv6 socket writes IPv4 addresses as mapped ones.
func (s *socket) parseAddress(raw []byte) (a transport.Addr, err error) {
	if len(raw) < 2 {
		return a, unix.EINVAL
	}
	family := int(binary.NativeEndian.Uint16(raw))
	takesIPv4 := s.family == unix.AF_INET6 && s.kind == unix.SOCK_DGRAM
	switch {
	case family == unix.AF_UNSPEC:
		return a, refuseWith("an address of the family AF_UNSPEC")
	case family != s.family && (family != unix.AF_INET || !takesIPv4):
		return a, unix.EAFNOSUPPORT
	case family == unix.AF_UNIX:
		return transport.Addr{Path: parseUnixName(raw[2:])}, nil
	case family == unix.AF_INET && len(raw) >= unix.SizeofSockaddrInet4:
		a.IP = netip.AddrFrom4([4]byte(raw[4:]))
	case family == unix.AF_INET6 && len(raw) >= unix.SizeofSockaddrInet6:
		a.IP = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	default:
		return a, unix.EINVAL
	}
	a.Port = binary.BigEndian.Uint16(raw[2:])
	return a, nil
}

func parseUnixName(raw []byte) string {
	if len(raw) > 0 && raw[0] == 0 {
		return "@" + string(raw[1:])
	}
	path, _, _ := strings.Cut(string(raw), "\x00")
	return path
}

func addressOf(addr net.Addr) transport.Addr {
	if ip, ok := addr.(interface{ AddrPort() netip.AddrPort }); ok {
		return transport.Addr{IP: ip.AddrPort().Addr().Unmap(), Port: ip.AddrPort().Port()}
	}
	return transport.Addr{Path: addr.String()}
}

// formatAddress is the reverse of parseAddress.
func (s *socket) formatAddress(a transport.Addr) []byte {
	raw := binary.NativeEndian.AppendUint16(make([]byte, 0, unix.SizeofSockaddrInet6), uint16(s.family))
	if s.family == unix.AF_UNIX {
		return append(raw, formatUnixName(a.Path)...)
	}
	raw = binary.BigEndian.AppendUint16(raw, a.Port)
	var ip [16]byte
	if !a.IsWildcard() {
		ip = a.IP.As16()
	}
	if s.family == unix.AF_INET {
		return append(raw, ip[12:]...)[:unix.SizeofSockaddrInet4]
	}
	raw = raw[:unix.SizeofSockaddrInet6]
	copy(raw[8:], ip[:])
	return raw
}

func formatUnixName(name string) string {
	rest, abstract := strings.CutPrefix(name, "@")
	switch {
	case name == "":
		return ""
	case abstract:
		return "\x00" + rest
	}
	return name + "\x00"
}

// putAddress stores at most *size bytes of raw at to, unless that is nil, and sets *size to its whole length.
func putAddress(raw []byte, to *byte, size *uint32) {
	if to != nil {
		copy(unsafe.Slice(to, *size), raw)
		*size = uint32(len(raw))
	}
}

// returnAddress is putAddress for a call whose arguments 1 and 2 are the place and its size.
func (c call) returnAddress(raw []byte) { putAddress(raw, pointer[byte](c, 1), pointer[uint32](c, 2)) }
