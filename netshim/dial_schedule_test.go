package netshim_test

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/matrix"
	"github.com/greenhub/greenhub/internal/sched"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

// A deadNetwork is a hub's own network on which no dial succeeds. It opens no socket.
type deadNetwork struct {
	transport.Network
	hosts    []string
	refusing string // the one host that answers, at once; the others stay silent
	start    time.Time
	attempts []string
}

func (n *deadNetwork) LookupHost(context.Context, transport.Query, string, string) ([]netip.Addr, error) {
	n.start, n.attempts = timeshim.Now(), nil
	var ips []netip.Addr
	for _, host := range n.hosts {
		ips = append(ips, netip.MustParseAddr(host))
	}
	return ips, nil
}

func (n *deadNetwork) Dial(_ context.Context, e transport.Endpoint, deadline time.Time) (transport.Stream, error) {
	n.attempts = append(n.attempts, fmt.Sprint(e.Remote.IP, " at ", timeshim.Since(n.start)))
	if e.Remote.IP.String() == n.refusing {
		return nil, os.NewSyscallError("connect", syscall.ECONNREFUSED)
	}
	if err := timeshim.Sleep(timeshim.Until(deadline)); err != nil {
		return nil, err
	}
	return nil, os.ErrDeadlineExceeded
}

func TestDialSchedule(t *testing.T) {
	const a, b, c, v6 = "127.0.0.1", "127.0.0.2", "127.0.0.3", "::1"
	for name, test := range map[string]struct {
		hosts    []string
		refusing string
		timeout  time.Duration
		want     []string
	}{
		"equal shares":         {[]string{a, b, c}, "", 9 * time.Second, []string{a + " at 0s", b + " at 3s", c + " at 6s"}},
		"two seconds at least": {[]string{a, b, c}, "", 5 * time.Second, []string{a + " at 0s", b + " at 2s", c + " at 4s"}},
		"no time for the last": {[]string{a, b, c}, "", 3 * time.Second, []string{a + " at 0s", b + " at 2s"}},
		"unused time rolls on": {[]string{a, b, c}, a, 9 * time.Second, []string{a + " at 0s", b + " at 0s", c + " at 4.5s"}},
		"head start":           {[]string{v6, a}, "", time.Second, []string{v6 + " at 0s", a + " at 300ms"}},
		"head start forfeited": {[]string{v6, a}, v6, time.Second, []string{v6 + " at 0s", a + " at 0s"}},
		"over before fallback": {[]string{v6, a}, "", time.Millisecond, []string{v6 + " at 0s"}},
	} {
		t.Run(name, func(t *testing.T) {
			network := &deadNetwork{hosts: test.hosts, refusing: test.refusing}
			matrix.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
				// The empty resolver stops the dial should the hub's network be passed over.
				d := netshim.Dialer{Timeout: test.timeout, Resolver: resolverAnswering()}
				_, err := d.Dial("tcp", "service.test.:1")
				if test.refusing == "" {
					failsWith(t, err, context.DeadlineExceeded)
				} else {
					failsWith(t, err, syscall.ECONNREFUSED)
				}
				if !slices.Equal(network.attempts, test.want) || clock.Elapsed() != test.timeout {
					t.Errorf("tried %q in %v, want %q in %v", network.attempts, clock.Elapsed(), test.want, test.timeout)
				}
			}, func(c *sched.Config) { c.Network = network })
		})
	}
}
