package netshim

import (
	"context"
	"errors"
	"math"
	"net"
	"net/netip"
	"strconv"

	"github.com/greenhub/greenhub/internal/transport"
)

// parseNetwork returns the protocol called network, provided that it is of the wanted kind.
func parseNetwork(network string, wanted func(transport.Protocol) bool) (transport.Protocol, error) {
	protocol, ok := transport.ParseProtocol(network)
	if !ok || !wanted(protocol) {
		return 0, net.UnknownNetworkError(network)
	}
	return protocol, nil
}

func anyProtocol(transport.Protocol) bool { return true }

// resolve returns at least one address, best first. Literals are parsed on the spot.
func resolve(ctx context.Context, q transport.Query, protocol transport.Protocol, address string) ([]transport.Addr, error) {
	if protocol.IsUnix() || address == "" {
		return []transport.Addr{{Path: address}}, nil
	}
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := resolvePort(ctx, q, protocol, service)
	if err != nil {
		return nil, err
	}
	if host == "" {
		return []transport.Addr{{Port: port}}, nil
	}
	ips, err := resolveHost(ctx, q, protocol, host)
	if err != nil {
		return nil, err
	}
	addrs := make([]transport.Addr, 0, len(ips))
	for _, ip := range ips {
		ip = ip.Unmap()
		wantedIPv4 := ip.Is4() && !protocol.OnlyIPv6()
		wantedIPv6 := ip.Is6() && !protocol.OnlyIPv4()
		if wantedIPv4 || wantedIPv6 {
			addrs = append(addrs, transport.Addr{IP: ip, Port: port})
		}
	}
	if len(addrs) == 0 {
		return nil, noSuitableAddress(host)
	}
	return addrs, nil
}

func noSuitableAddress(name string) error {
	return &net.AddrError{Err: "no suitable address found", Addr: name}
}

func resolveHost(ctx context.Context, q transport.Query, protocol transport.Protocol, host string) ([]netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		if ip == netip.IPv6Unspecified() {
			// A dual-stack listener calls itself "::", even where only IPv4 can reach it.
			return []netip.Addr{ip, netip.IPv4Unspecified()}, nil
		}
		return []netip.Addr{ip}, nil
	}
	family := "ip"
	switch {
	case protocol.OnlyIPv4():
		family = "ip4"
	case protocol.OnlyIPv6():
		family = "ip6"
	}
	return currentNetwork().LookupHost(ctx, q, family, host)
}

func resolvePort(ctx context.Context, q transport.Query, protocol transport.Protocol, service string) (uint16, error) {
	if service == "" {
		return 0, nil
	}
	port, err := strconv.Atoi(service) // A number that is out of range gives the largest or smallest int.
	if errors.Is(err, strconv.ErrSyntax) {
		port, err = currentNetwork().LookupPort(ctx, q, protocol, service)
		if err != nil {
			return 0, err
		}
	}
	if port < 0 || port > math.MaxUint16 {
		return 0, &net.AddrError{Err: "invalid port", Addr: service}
	}
	return uint16(port), nil
}

// localAddr converts an address to bind to, which must be nil or of protocol's own type.
func localAddr(protocol transport.Protocol, addr net.Addr) (transport.Addr, error) {
	if isNilAddr(addr) {
		return transport.Addr{}, nil
	}
	switch a := addr.(type) {
	case *net.TCPAddr:
		if protocol.IsTCP() {
			return transport.IPAddr(a.IP, a.Port, a.Zone)
		}
	case *net.UDPAddr:
		if protocol.IsUDP() {
			return transport.IPAddr(a.IP, a.Port, a.Zone)
		}
	case *net.UnixAddr:
		if protocol.IsUnix() {
			return transport.Addr{Path: a.Name}, nil
		}
	}
	return transport.Addr{}, &net.AddrError{Err: "mismatched local address type", Addr: addr.String()}
}

func isNilAddr(addr net.Addr) bool {
	return addr == nil || addr == (*net.TCPAddr)(nil) || addr == (*net.UDPAddr)(nil) || addr == (*net.UnixAddr)(nil)
}

// plainAddr turns a nil pointer into a nil interface, as a net.OpError's fields need.
func plainAddr(addr net.Addr) net.Addr {
	if isNilAddr(addr) {
		return nil
	}
	return addr
}

// addressOf spells an optional address as Dial and Listen take it.
func addressOf(addr net.Addr) string {
	if isNilAddr(addr) {
		return ""
	}
	return addr.String()
}
