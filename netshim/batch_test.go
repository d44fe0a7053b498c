package netshim_test

import (
	"bufio"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"runtime"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/poller"
	"github.com/greenhub/greenhub/syncshim"
)

// provingRun is how many replies go out at once before the first that is batched.
const provingRun = 8

// batching runs body on a fresh connection, in a hub that batches.
func batching(t *testing.T, name string, body func(t *testing.T, dialled, accepted net.Conn)) {
	if native.Patch != nil || len(poller.Backends()) == 0 {
		t.Skip("no hub batches here")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	t.Run(name, func(t *testing.T) {
		hubtest.Run(t, func() {
			dialled, accepted := connPair(t, "tcp")
			noError(t, greenlet.Timeout(patience, func() error { body(t, dialled, accepted); return nil }))
		}, hub.WithBaton(hub.ChannelBaton), hub.WithPoller(poller.Default))
	})
}

// writeSwitches sends "reply" from a buffer that another greenlet is ready to overwrite,
// and reports whether that one ran meanwhile.
func writeSwitches(t *testing.T, c net.Conn, overwrite bool) bool {
	t.Helper()
	noError(t, greenlet.Yield()) // so that no yield for fairness is due
	buf := []byte("reply")
	other := greenlet.Spawn(func() error {
		if overwrite {
			clear(buf)
		}
		return nil
	})
	noError(t, errOf(c.Write(buf)))
	switched := other.Dead()
	noError(t, other.Join())
	return switched
}

// wantBatched has c answer requests of peer's, and checks how many of the replies switch.
func wantBatched(t *testing.T, c, peer net.Conn, replies, want int) {
	t.Helper()
	got := 0
	for range replies {
		sendText(t, peer, "request")
		expectText(t, c, "request")
		if writeSwitches(t, c, true) {
			got++
		}
		expectText(t, peer, "reply")
	}
	if got != want {
		t.Errorf("%d of %d replies switched, want %d", got, replies, want)
	}
}

func TestRepliesAreBatchedAfterARun(t *testing.T) {
	batching(t, "accepted", func(t *testing.T, peer, c net.Conn) {
		noError(t, startCall(func() error { return c.SetDeadline(time.Time{}) }).outcome(t))
		for range 2 {
			wantBatched(t, c, peer, provingRun, 0)
			wantBatched(t, c, peer, 3, 3)
			if writeSwitches(t, c, true) {
				t.Error("a Write that answered no Read switched")
			}
			expectText(t, peer, "reply")
		}
	})
}

func TestRepliesAreNotBatchedWhereALockIsLikely(t *testing.T) {
	batching(t, "dialled", func(t *testing.T, c, peer net.Conn) { wantBatched(t, c, peer, 3*provingRun, 0) })
	batching(t, "hijacked", func(t *testing.T, peer, c net.Conn) {
		served(t, c).BatchWrites(false) // as a server leaves it for a handler
		wantBatched(t, c, peer, 3*provingRun, 0)
	})
	batching(t, "under a bare tls.Conn", func(t *testing.T, dialled, accepted net.Conn) {
		serverConfig, clientConfig := tlsConfigs(t)
		peer, c := tls.Client(dialled, clientConfig), tls.Server(accepted, serverConfig)
		client := startCall(peer.Handshake)
		noError(t, c.Handshake())
		noError(t, client.outcome(t))
		wantBatched(t, c, peer, 3*provingRun, 0)
	})
	for name, use := range map[string]func(c net.Conn) error{
		"Write":       func(c net.Conn) error { return errOf(c.Write(nil)) },
		"SetDeadline": func(c net.Conn) error { return c.SetDeadline(time.Time{}) },
	} {
		batching(t, "after a second greenlet's "+name, func(t *testing.T, peer, c net.Conn) {
			wantBatched(t, c, peer, provingRun+1, 1)
			noError(t, startCall(func() error { return use(c) }).outcome(t))
			wantBatched(t, c, peer, 3*provingRun, 0)
		})
		batching(t, "after a goroutine's "+name, func(t *testing.T, peer, c net.Conn) {
			wantBatched(t, c, peer, provingRun+1, 1)
			done := make(chan error)
			go func() { done <- use(c) }()
			noError(t, <-done)
			wantBatched(t, c, peer, 3*provingRun, 0)
		})
	}
}

// A WebSocket library holds a native lock around each Write to the connection it hijacks.
func TestHijackedConnectionIsNotBatched(t *testing.T) {
	batching(t, "after a batched response", func(t *testing.T, _, _ net.Conn) {
		var hijacked syncshim.Channel[net.Conn]
		site := &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/upgrade" {
				c, _, err := http.NewResponseController(w).Hijack()
				noError(t, err)
				noError(t, hijacked.Put(c))
			}
		})}
		l := listenOn(t, "tcp")
		serving := greenlet.Spawn(func() error { return site.Serve(l) })
		peer := dialTo(t, l)
		sendText(t, peer, "GET / HTTP/1.1\r\nHost: test\r\n\r\n")
		response, err := http.ReadResponse(bufio.NewReader(peer), nil)
		noError(t, err)
		noError(t, response.Body.Close())
		sendText(t, peer, "GET /upgrade HTTP/1.1\r\nHost: test\r\n\r\n")
		c, err := hijacked.Get()
		noError(t, err)
		wantBatched(t, c, peer, 3*provingRun, 0)
		noError(t, c.Close())
		noError(t, site.Shutdown(patience))
		noError(t, serving.Join())
	})
}

func TestBatchWritesDecides(t *testing.T) {
	batching(t, "off", func(t *testing.T, peer, c net.Conn) {
		wantBatched(t, c, peer, provingRun+1, 1)
		noError(t, netshim.BatchWrites(c, false))
		wantBatched(t, c, peer, 3*provingRun, 0)
	})
	batching(t, "on", func(t *testing.T, c, peer net.Conn) {
		noError(t, netshim.BatchWrites(c, true))
		if !writeSwitches(t, c, false) {
			t.Error("the Write was not batched")
		}
		expectText(t, peer, "reply")
	})
}

func TestBatchWritesNeedsAStreamOfOurs(t *testing.T) {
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
