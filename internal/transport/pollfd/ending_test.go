//go:build unix

package pollfd

import (
	"net"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

// Each call is made twice by greenlets and once by a plain goroutine, so some
// hold the turn and some wait for it.
func TestEveryWaitEnds(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		for want, end := range map[error]func(*FD) error{
			net.ErrClosed:          (*FD).Close,
			os.ErrDeadlineExceeded: func(fd *FD) error { return setDeadlines(fd, time.Now().Add(time.Millisecond)) },
		} {
			for name, block := range blockers {
				a, _ := streamPair(t)
				fill(a)
				first := start(func() error { return block(a) })
				second := start(func() error { return block(a) })
				plain := make(chan error, 1)
				go func() { plain <- block(a) }()
				awaitParked(t, a, 3)
				must(t, end(a))
				wantError(t, name, first.result(), want)
				wantError(t, name, second.result(), want)
				wantError(t, name+" off the hub", <-plain, want)
				wantError(t, "later "+name, block(a), want)
			}
		}
	})
}

func TestCancellationEndsEveryWait(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		for name, block := range blockers {
			a, b := streamPair(t)
			fill(a)
			holder := start(func() error { return block(a) })
			awaitParked(t, a, 1)
			wantError(t, name, greenlet.Timeout(time.Millisecond, func() error { return block(a) }), hub.ErrTimeout)
			holder.Kill()
			wantError(t, name, holder.result(), hub.ErrKilled)
			send(t, b, "x")
			wantRead(t, a, "x")
		}
	})
}

func TestErrorPrecedence(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		a, b := streamPair(t)
		send(t, b, "x")
		must(t, a.SetDeadline(Read, longAgo))
		wantError(t, "Read with data waiting", blockers["Read"](a), os.ErrDeadlineExceeded)
		must(t, blockers["Write"](a))
		must(t, start(func() error {
			greenlet.Current().Kill()
			wantError(t, "killed Read", blockers["Read"](a), hub.ErrKilled)
			must(t, a.Inspect(func(int) error { return nil }))
			must(t, a.Close())
			wantError(t, "killed Read after Close", blockers["Read"](a), net.ErrClosed)
			return nil
		}).result())

		_, err := a.Read(nil)
		for _, err := range []error{err, a.Close(), a.SetDeadline(Read, longAgo), a.Inspect(nil), a.RawControl(nil)} {
			wantError(t, "call after Close", err, net.ErrClosed)
		}
	})
}

func TestMovedDeadlineReachesParkedCallers(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		for _, moves := range [][]time.Duration{{10, 5}, {10, 20}, {10, 30, 20}, {10, 0, 40}, {0, 7}} {
			a, _ := streamPair(t)
			begin := timeshim.Now()
			var calls []*call
			for i, move := range moves {
				var deadline time.Time
				if move != 0 {
					deadline = begin.Add(move * time.Minute)
				}
				must(t, a.SetDeadline(Read, deadline))
				for _, name := range []string{"Read", "Read", "WaitHangup"} {
					if i == 0 {
						calls = append(calls, start(func() error {
							err := blockers[name](a)
							if got, want := timeshim.Since(begin), moves[len(moves)-1]*time.Minute; got != want {
								t.Errorf("deadlines %d: %s ended after %v, want %v", moves, name, got, want)
							}
							return err
						}))
					}
				}
				must(t, timeshim.Sleep(time.Minute))
			}
			for _, c := range calls {
				wantError(t, "call", c.result(), os.ErrDeadlineExceeded)
			}
		}
	})
}

func TestCloseWaitsOutASystemCall(t *testing.T) {
	a, _ := streamPair(t)
	var closer sync.WaitGroup
	must(t, a.Inspect(func(sysfd int) error {
		closer.Go(func() {
			if err := a.Close(); err != nil || isOpen(sysfd) {
				t.Errorf("Close = %v, and the descriptor is open: %v", err, isOpen(sysfd))
			}
		})
		eventually(t, a, func() bool { return a.idle != nil })
		if !isOpen(sysfd) {
			t.Error("closed under a system call")
		}
		return nil
	}))
	closer.Wait()
}

func TestLastCallbackCloses(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		a, b := streamPair(t)
		must(t, a.RawControl(func(sysfd uintptr) {
			err := a.RawRead(func(uintptr) bool { must(t, a.Close()); return false })
			wantError(t, "RawRead", err, net.ErrClosed)
			if !isOpen(int(sysfd)) {
				t.Error("closed under a callback")
			}
		}))
		wantRead(t, b, "")
	})
}

func TestClosedFDLeavesItsNumberAlone(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		old, oldPeer := streamPair(t)
		reader := start(func() error { return blockers["Read"](old) })
		awaitParked(t, old, 1)
		send(t, oldPeer, "stale")
		must(t, old.Close())

		fresh, peer := streamPair(t)
		if fresh.sysfd != old.sysfd {
			t.Skipf("descriptor %d was not reused", old.sysfd)
		}
		send(t, peer, "fresh")
		wantError(t, "parked Read", reader.result(), net.ErrClosed)
		wantError(t, "Write", blockers["Write"](old), net.ErrClosed)
		wantError(t, "second Close", old.Close(), net.ErrClosed)
		wantRead(t, fresh, "fresh")
		start(func() error { send(t, peer, "again"); return nil })
		wantRead(t, fresh, "again")
	})
}

func TestSlowCloseLeavesTheHubRunning(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux makes a non-blocking socket linger")
	}
	testkit.Run(t, func(t *testing.T) {
		a, b := tcpPair(t)
		fill(a)
		const beyondTheWatchdog = 600
		must(t, unix.SetsockoptLinger(a.sysfd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1, Linger: beyondTheWatchdog}))
		a.SetSlowClose(true)
		closer := start(func() error {
			greenlet.Current().Kill()
			err := a.Close()
			if isOpen(a.sysfd) {
				t.Error("Close returned before close(2)")
			}
			return err
		})
		eventually(t, a, func() bool { return a.closed() })
		readAll(t, b) // close(2) ends only once this has run
		must(t, closer.result())

		a, b = tcpPair(t)
		a.SetSlowClose(true)
		hub.Microtask(func() { wantError(t, "Close in a callback", a.Close(), nil) })
		wantRead(t, b, "")
	})
}
