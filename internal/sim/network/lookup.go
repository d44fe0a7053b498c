package network

import (
	"context"
	"net"
	"net/netip"
	"strings"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// LookupHost knows localhost and the world's hosts, by their IPv4 addresses.
func (w *World) LookupHost(_ context.Context, _ transport.Query, _, name string) ([]netip.Addr, error) {
	core.Current().GiveWay() // a real lookup waits, so a loop that retries one lets others run
	if err := core.Current().Checkpoint(); err != nil {
		return nil, err
	}
	if strings.EqualFold(name, "localhost") {
		return []netip.Addr{loopback}, nil
	}
	for _, h := range w.hosts {
		if strings.EqualFold(name, h.Name) {
			return []netip.Addr{h.Addr}, nil
		}
	}
	return nil, &net.DNSError{Err: "no such host", Name: name, IsNotFound: true}
}

// LookupPort knows no names, since those are a real machine's.
func (w *World) LookupPort(context.Context, transport.Query, transport.Protocol, string) (int, error) {
	return 0, unsupported("service names; give the port's number")
}
