//go:build unix && !race

package netshim_test

import (
	"net"
	"testing"
	"time"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/poller"
	"github.com/greenhub/greenhub/timeshim"
)

func TestSteadyReadAndWriteAllocateNothing(t *testing.T) {
	prepare := map[string]func(net.Conn) error{
		"no deadline": func(net.Conn) error { return nil },
		"deadline":    func(c net.Conn) error { return c.SetDeadline(timeshim.Now().Add(time.Hour)) },
	}
	for name, beforeRequest := range prepare {
		t.Run(name, func(t *testing.T) {
			onKernelStreams(t, func(t *testing.T, network string) {
				testkit.NeedPoller(t, "promise of zero allocations")
				client, server := connPair(t, network)
				parkCall(t, func() error { return echoBack(server) })
				buf := make([]byte, 128)
				// AllocsPerRun rounds down, so a run is long enough to include a fairness yield.
				allocations := testing.AllocsPerRun(10, func() {
					for range 100 {
						if beforeRequest(client) != nil || errOf(client.Write(buf[:64])) != nil || errOf(client.Read(buf)) != nil {
							t.Fatal("the echo failed")
						}
					}
				})
				if allocations != 0 {
					t.Errorf("%v allocations in 100 round trips, want none", allocations)
				}
			})
		})
	}
}

func TestRoundTripWithoutAPollerAllocatesLittle(t *testing.T) {
	const most = 20 // each Read starts a goroutine
	noError(t, hub.Run(func() error {
		l, err := netshim.Listen("tcp", "127.0.0.1:0")
		noError(t, err)
		defer l.Close()
		client, err := netshim.Dial("tcp", l.Addr().String())
		noError(t, err)
		defer client.Close()
		server := acceptFrom(t, l)
		startCall(func() error { return echoBack(server) })
		buf := make([]byte, 64)
		allocations := testing.AllocsPerRun(200, func() {
			if errOf(client.Write(buf)) != nil || errOf(client.Read(buf)) != nil {
				t.Fatal("the echo failed")
			}
		})
		if allocations > most {
			t.Errorf("%v allocations in a round trip, want at most %d", allocations, most)
		}
		return nil
	}, hub.WithPoller(poller.None)))
}
