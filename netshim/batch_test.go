package netshim_test

import (
	"errors"
	"net"
	"runtime"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/poller"
)

// batching runs body on a fresh connection, in a hub that batches.
func batching(t *testing.T, name string, body func(t *testing.T, dialled, accepted net.Conn)) {
	if native.Patch != nil || len(poller.Backends()) == 0 {
		t.Skip("no hub batches here")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	t.Run(name, func(t *testing.T) {
		hubtest.Run(t, func() {
			dialled, accepted := connPair(t, "tcp")
			noError(t, greenlet.Timeout(waitLimit, func() error { body(t, dialled, accepted); return nil }))
		}, hub.WithBaton(hub.ChannelBaton), hub.WithPoller(poller.Default))
	})
}

// writeSwitches sends "reply" from a buffer that another greenlet is ready to overwrite,
// and reports whether that one ran meanwhile.
func writeSwitches(t *testing.T, c net.Conn) bool {
	t.Helper()
	buf := []byte("reply")
	other := greenlet.Spawn(func() error {
		clear(buf)
		return nil
	})
	noError(t, errOf(c.Write(buf)))
	switched := other.Dead()
	noError(t, other.Join())
	return switched
}

// wantBatched has c answer 20 requests of peer's, and checks whether the replies switch.
func wantBatched(t *testing.T, c, peer net.Conn, want bool) {
	t.Helper()
	for reply := range 20 {
		sendText(t, peer, "request")
		expectText(t, c, "request")
		if got := writeSwitches(t, c); got != want {
			t.Fatalf("reply %d switched: %v, want %v", reply, got, want)
		}
		expectText(t, peer, "reply")
	}
}

func TestOnlyBatchWritesDecides(t *testing.T) {
	decides := func(t *testing.T, c, peer net.Conn) {
		wantBatched(t, c, peer, false)
		for _, on := range []bool{true, false, true} {
			noError(t, netshim.BatchWrites(c, on))
			wantBatched(t, c, peer, on)
		}
	}
	batching(t, "dialled", decides)
	batching(t, "accepted", func(t *testing.T, peer, c net.Conn) { decides(t, c, peer) })
}

func TestBatchWritesNeedsAStreamOfOurs(t *testing.T) {
	testkit.NeedNetwork(t, "udp")
	foreign, _ := net.Pipe()
	datagrams, err := netshim.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	noError(t, err)
	for _, c := range []net.Conn{foreign, datagrams} {
		if err := netshim.BatchWrites(c, true); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("BatchWrites of a %T = %v, want ErrUnsupported", c, err)
		}
		noError(t, c.Close())
	}
}
