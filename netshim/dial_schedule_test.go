package netshim_test

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/sched/engine"
	"github.com/greenhub/greenhub/internal/testkit"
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
	t.Parallel()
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
			testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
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
			}, engine.Option[hub.Option](func(c *engine.Config) { c.World.Network = network }))
		})
	}
}

// On a slowNetwork IPv6 never answers, unless to refuse, and IPv4 connects after a second
// whatever happens meanwhile.
type slowNetwork struct {
	deadNetwork
	refuseAfter time.Duration
}

type idleStream struct{ transport.Stream }

func (idleStream) SetOption(transport.Option, int) error { return nil }

func (n *slowNetwork) Dial(ctx context.Context, e transport.Endpoint, _ time.Time) (transport.Stream, error) {
	if e.Remote.IP.Is4() {
		return idleStream{}, greenlet.Shield(func() error { return timeshim.Sleep(time.Second) })
	}
	return nil, cmp.Or(greenlet.WithContext(ctx, func() error { return timeshim.Sleep(n.refuseAfter) }), error(syscall.ECONNREFUSED))
}

func onSlowNetwork(t *testing.T, refuseAfter time.Duration, body func(t *testing.T, dial func() error)) {
	t.Helper()
	network := &slowNetwork{deadNetwork{hosts: []string{"::1", "127.0.0.1"}}, refuseAfter}
	d := netshim.Dialer{Resolver: resolverAnswering()}
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		body(t, func() error { return errOf(d.Dial("tcp", "service.test.:1")) })
	}, engine.Option[hub.Option](func(c *engine.Config) { c.World.Network = network }))
}

func TestDialThatTheFallbackWinsIsNotCutShort(t *testing.T) {
	t.Parallel()
	for _, refuseAfter := range []time.Duration{time.Hour, 400 * time.Millisecond} {
		onSlowNetwork(t, refuseAfter, func(t *testing.T, dial func() error) {
			if expired, err := greenlet.MoveOnAfter(time.Second, dial); expired || err != nil {
				t.Errorf("MoveOnAfter gave %v, %v", expired, err)
			}
		})
	}
}

func TestShieldedDialFallsBackDuringAShutdown(t *testing.T) {
	t.Parallel()
	onSlowNetwork(t, time.Hour, func(t *testing.T, dial func() error) {
		greenlet.Spawn(func() error {
			return greenlet.Shield(func() error { return greenlet.Timeout(time.Minute, dial) })
		})
		noError(t, greenlet.Yield())
	})
}
