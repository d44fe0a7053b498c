package netshim_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

// Lookups read net.DefaultResolver from other goroutines, so these tests swap it in a child.

func TestLookupsAnswer(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	net.DefaultResolver = resolverAnswering("127.0.0.9")
	check := func() {
		for _, c := range [][2]string{
			{fmt.Sprint(netshim.LookupHost("a.invalid.")), "[127.0.0.9] <nil>"},
			{fmt.Sprint(netshim.LookupIP("a.invalid.")), "[127.0.0.9] <nil>"},
			{fmt.Sprint(netshim.LookupNetIP("ip4", "a.invalid.")), "[127.0.0.9] <nil>"},
			{fmt.Sprint(netshim.LookupNetIP("ip6", "::1")), "[::1] <nil>"},
			{fmt.Sprint(netshim.LookupNetIP("ip4", "::1")), "[] address ::1: no suitable address found"},
			{fmt.Sprint(errOf(netshim.LookupNetIP("tcp", "::1"))), "unknown network tcp"},
			{fmt.Sprint(netshim.LookupPort("tcp", "https")), "443 <nil>"},
		} {
			if c[0] != c[1] {
				t.Errorf("got %s, want %s", c[0], c[1])
			}
		}
		for _, err := range []error{errOf(netshim.LookupNetIP("ip6", "a.invalid.")), errOf(netshim.LookupAddr("127.0.0.9"))} {
			if dns, ok := errors.AsType[*net.DNSError](err); !ok || !dns.IsNotFound {
				t.Errorf("a missing record: %v", err)
			}
		}
		_, err := netshim.Lookup(func(context.Context) (int, error) { panic("boom") })
		if crash, ok := errors.AsType[*hub.PanicError](err); !ok || crash.Value != "boom" {
			t.Errorf("a panicking query: %v", err)
		}
	}
	check()
	hubtest.Run(t, check)
}

func TestStalledQueriesTakeNoSlotAndEndAtOnce(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	var queries atomic.Int32
	release := make(chan struct{})
	defer close(release)
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		queries.Add(1)
		<-release
		return nil, errors.New("no name server")
	}}
	lookups := []func() error{
		func() error { return errOf(netshim.LookupNetIP("ip4", "a.invalid.")) },
		func() error { return errOf(netshim.LookupAddr("127.0.0.9")) },
		func() error {
			return errOf(netshim.Lookup(func(ctx context.Context) ([]string, error) {
				return net.DefaultResolver.LookupTXT(ctx, "a.invalid.")
			}))
		},
	}
	hubtest.Run(t, func() {
		for _, lookup := range lookups {
			before := queries.Load()
			stalled := startCall(lookup)
			for queries.Load() == before {
				noError(t, timeshim.Sleep(moment))
			}
			noError(t, errOf(hub.Offload(func(context.Context) (int, error) { return 0, nil })))
			stalled.Kill()
			errorIs(t, "killed lookup", stalled.outcome(t), hub.ErrKilled)
		}
	}, hub.WithOffloadLimit(1))
	for _, lookup := range lookups {
		errorIs(t, "lookup on a plain goroutine", greenlet.Timeout(moment, lookup), hub.ErrTimeout)
	}
}
