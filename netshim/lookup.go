package netshim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/resolver"
)

// LookupNetIP returns host's addresses from [net.DefaultResolver]. Network is "ip", "ip4" or "ip6".
// An IPv4 address is never in its IPv6-mapped form.
//
// Like every lookup, it runs off the hub and takes none of hub.Offload's slots, so a slow name
// server holds up nothing else. A kill or timeout of the caller ends the wait at once.
func LookupNetIP(network, host string) ([]netip.Addr, error) {
	if network != "ip" && network != "ip4" && network != "ip6" {
		return nil, net.UnknownNetworkError(network)
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		ip = ip.Unmap()
		unwantedIPv6 := ip.Is6() && network == "ip4"
		unwantedIPv4 := ip.Is4() && network == "ip6"
		if unwantedIPv6 || unwantedIPv4 {
			return nil, noSuitableAddress(host)
		}
		return []netip.Addr{ip}, nil
	}
	ips, err := currentNetwork().LookupHost(context.Background(), transport.Query{}, network, host)
	return convert(ips, netip.Addr.Unmap), err
}

// LookupHost is [LookupNetIP] for both IP versions, with the addresses as text.
func LookupHost(host string) ([]string, error) {
	ips, err := LookupNetIP("ip", host)
	return convert(ips, netip.Addr.String), err
}

// LookupIP is [LookupNetIP] for both IP versions, with the addresses as [net.IP].
func LookupIP(host string) ([]net.IP, error) {
	ips, err := LookupNetIP("ip", host)
	return convert(ips, func(ip netip.Addr) net.IP { return ip.AsSlice() }), err
}

// LookupPort returns the port of a service on a TCP or UDP network. It waits as [LookupNetIP] does.
func LookupPort(network, service string) (int, error) {
	protocol, err := parseNetwork(network, func(p transport.Protocol) bool { return !p.IsUnix() })
	if err != nil {
		return 0, err
	}
	port, err := resolvePort(context.Background(), transport.Query{}, protocol, service)
	return int(port), err
}

// LookupAddr returns the names that an IP address maps back to. It waits as [Lookup] does.
func LookupAddr(addr string) ([]string, error) {
	r := net.DefaultResolver
	return Lookup(func(ctx context.Context) ([]string, error) { return r.LookupAddr(ctx, addr) })
}

// Lookup makes any other query, on any resolver: it runs ask on a goroutine of its own, outside
// hub.Offload's limit, and parks the caller. A panic in ask is returned as a *hub.PanicError.
//
// A kill or timeout of the caller cancels ask's context and ends the wait at once, while ask may
// run on until its query times out. So ask must hand back its findings only by returning them, and
// must not touch state that greenlets use without a lock.
func Lookup[T any](ask func(context.Context) (T, error)) (T, error) {
	requireFunc("Lookup", ask != nil)
	if _, isReal := currentNetwork().(transport.Machine); !isReal {
		var none T
		return none, fmt.Errorf("netshim: this hub's network has no name server; it can look up only hosts and ports: %w",
			errors.ErrUnsupported)
	}
	return resolver.Lookup(ask)
}

func convert[T any](ips []netip.Addr, to func(netip.Addr) T) []T {
	var converted []T
	for _, ip := range ips {
		converted = append(converted, to(ip))
	}
	return converted
}
