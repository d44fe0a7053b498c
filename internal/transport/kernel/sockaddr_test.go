//go:build unix

package kernel

import (
	"net"
	"net/netip"
	"strconv"
	"testing"

	"github.com/greenhub/greenhub/internal/transport"
)

func TestZonesSurviveConversion(t *testing.T) {
	interfaces, err := net.Interfaces()
	if err != nil || len(interfaces) == 0 {
		t.Skipf("no interfaces to name: %v", err)
	}
	known := interfaces[0]
	for zone, want := range map[string]string{
		"":                        "",
		known.Name:                known.Name,
		strconv.Itoa(known.Index): known.Name,
		"4000000":                 "4000000",
		"no-such-interface":       "",
	} {
		addr := transport.Addr{IP: netip.MustParseAddr("fe80::1").WithZone(zone), Port: 258}
		got := fromSockaddr(toSockaddr(addr))
		addr.IP = addr.IP.WithZone(want)
		if got != addr {
			t.Errorf("zone %q came back as %v, want %v", zone, got, addr)
		}
	}
}
