package transport

import (
	"math"
	"net"
	"net/netip"
)

// An Addr is a socket address of any protocol, as a value, so that a datagram's sender costs no
// allocation. The zero Addr leaves the choice to the network.
type Addr struct {
	IP   netip.Addr // invalid if no host was given
	Port uint16
	Path string // Unix protocols only
}

// IPAddr checks and converts the fields of a net.TCPAddr or net.UDPAddr.
func IPAddr(ip net.IP, port int, zone string) (Addr, error) {
	parsed, ok := netip.AddrFromSlice(ip)
	if !ok && len(ip) > 0 {
		return Addr{}, &net.AddrError{Err: "invalid IP address", Addr: ip.String()}
	}
	if port < 0 || port > math.MaxUint16 {
		return Addr{}, &net.AddrError{Err: "invalid port", Addr: (&net.TCPAddr{IP: ip, Port: port}).String()}
	}
	return Addr{IP: parsed.Unmap().WithZone(zone), Port: uint16(port)}, nil
}

// IsWildcard reports whether a names no particular host.
func (a Addr) IsWildcard() bool { return !a.IP.IsValid() || a.IP.IsUnspecified() }

// AddrPort returns a's IP address and port.
func (a Addr) AddrPort() netip.AddrPort { return netip.AddrPortFrom(a.IP, a.Port) }

// Net returns a as the type that package net uses for p.
func (a Addr) Net(p Protocol) net.Addr {
	switch {
	case p.IsTCP():
		return net.TCPAddrFromAddrPort(a.AddrPort())
	case p.IsUDP():
		return net.UDPAddrFromAddrPort(a.AddrPort())
	default:
		return &net.UnixAddr{Name: a.Path, Net: p.String()}
	}
}
