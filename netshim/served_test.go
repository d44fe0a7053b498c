package netshim_test

import (
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/timeshim"
)

func served(t *testing.T, c net.Conn) transport.Served {
	t.Helper()
	s, ok := transport.ServedBy(c)
	if !ok {
		t.Fatalf("nothing serves a %T", c)
	}
	return s
}

func awaitCount(t *testing.T, count *atomic.Int32, want int32) {
	t.Helper()
	noError(t, greenlet.Timeout(waitLimit, func() (err error) {
		for err == nil && count.Load() != want {
			err = timeshim.Sleep(moment)
		}
		return err
	}))
}

func TestOnHangup(t *testing.T) {
	for name, hangUp := range map[string]func(net.Conn) error{"close": net.Conn.Close, "half close": shutWrite} {
		t.Run(name, func(t *testing.T) {
			if name == "half close" && runtime.GOOS != "linux" && runtime.GOOS != "freebsd" {
				t.Skip("the poll back end sees a half close only on Linux and FreeBSD")
			}
			onStreams(t, func(t *testing.T, network string) {
				peer, c := connPair(t, network)
				var calls atomic.Int32
				count := func() { calls.Add(1) }
				served(t, c).OnHangup(func() { t.Error("a stopped watch called back") })()
				served(t, c).OnHangup(count)
				sendText(t, peer, "kept")
				noError(t, timeshim.Sleep(moment)) // A false call has this long to come.
				if calls.Load() != 0 {
					t.Fatal("data was taken for a hang-up")
				}
				noError(t, hangUp(peer))
				awaitCount(t, &calls, 1)
				served(t, c).OnHangup(count)
				awaitCount(t, &calls, 2)
				expectText(t, c, "kept")
			})
		})
	}
}

func TestOnHangupHearsAReset(t *testing.T) {
	onStreams(t, func(t *testing.T, network string) {
		peer, c := connPair(t, network)
		var calls atomic.Int32
		served(t, c).OnHangup(func() { calls.Add(1) })
		sendText(t, c, "never read")
		noError(t, netshim.WaitReadable(peer))
		noError(t, peer.Close())
		awaitCount(t, &calls, 1)
	})
}

// writeUnderLock has a greenlet write to each of conns under one native lock. It fails where
// waiting for that lock would have frozen the hub.
func writeUnderLock(t *testing.T, writes int, conns ...net.Conn) {
	t.Helper()
	var mu sync.Mutex
	var writers []pendingCall
	for _, c := range conns {
		writers = append(writers, startCall(func() (err error) {
			if !mu.TryLock() {
				t.Error("a Write switched with the lock held")
				return nil
			}
			defer mu.Unlock()
			for i := 0; i < writes && err == nil; i++ {
				_, err = c.Write([]byte("x"))
			}
			return err
		}))
	}
	for _, w := range writers {
		noError(t, w.outcome(t))
	}
}

func TestWritesThatAnswerNothingAreNotBatched(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	onKernelStreams(t, func(t *testing.T, network string) {
		testkit.NeedPoller(t, "a Write on its caller")
		dialled, accepted := connPair(t, network)
		dialled2, accepted2 := connPair(t, network)
		writeUnderLock(t, 8, dialled, dialled2)
		writeUnderLock(t, 8, accepted, accepted2)
		writeUnderLock(t, 8, accepted, accepted)
	})
}

func TestWritesOnAHijackedConnectionNeverGiveWay(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("every Write needs a goroutine")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	hijacked := func(t *testing.T, c net.Conn) {
		served(t, c).BatchWrites(true)
		served(t, c).BatchWrites(false)
		writeUnderLock(t, 70, c, c)
	}
	onStreams(t, func(t *testing.T, network string) {
		if network == "unix" {
			t.Skip("its buffer takes too few writes")
		}
		_, c := connPair(t, network)
		hijacked(t, c)
	})
	t.Run("TLS", func(t *testing.T) {
		testkit.Run(t, func(t *testing.T) {
			serverConfig, clientConfig := tlsConfigs(t)
			dialled, accepted := connPair(t, "tcp")
			c := netshim.TLSServer(accepted, serverConfig)
			shakeHands(t, netshim.TLSClient(dialled, clientConfig), c)
			hijacked(t, c)
		})
	})
}
