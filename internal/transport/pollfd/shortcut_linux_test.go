package pollfd

import (
	"bytes"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/poller"
	"github.com/greenhub/greenhub/timeshim"
)

// drainedPair returns a connection on which a has just made a short read.
func drainedPair(t *testing.T) (a, b *FD) {
	a, b = tcpPair(t)
	start(func() error { send(t, b, "x"); return nil })
	wantRead(t, a, "x")
	return a, b
}

func wouldSkipRead(fd *FD) bool {
	fd.mu.Lock()
	defer fd.mu.Unlock()
	return fd.knownEmpty(core.Current())
}

// arrived blocks the hub until fd has data, so that no poll has seen it.
func arrived(fd *FD) {
	native.Hide()
	defer native.Reveal()
	for probe(fd.sysfd, unix.POLLIN) != nil {
		time.Sleep(10 * time.Microsecond)
	}
}

func TestWhenTheShortcutApplies(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		own, err := world.Reactor(core.Current())
		must(t, err)
		a, _ := drainedPair(t)
		must(t, a.Inspect(func(int) error { return nil }))
		if got, want := wouldSkipRead(a), own.Backend() == poller.Epoll; got != want {
			t.Errorf("shortcut after a short read = %v, want %v", got, want)
		}
		plain := make(chan bool)
		native.Go(func() { plain <- wouldSkipRead(a) })
		if <-plain {
			t.Error("a plain goroutine takes the shortcut")
		}

		for name, spoil := range map[string]func(*FD){
			"ForbidShortcut": func(fd *FD) { fd.ForbidShortcut(); fd.AllowShortcut() },
			"RawControl":     func(fd *FD) { must(t, fd.RawControl(func(uintptr) {})) },
			"RawWrite":       func(fd *FD) { must(t, fd.RawWrite(func(uintptr) bool { return true })) },
		} {
			a, _ := drainedPair(t)
			spoil(a)
			if wouldSkipRead(a) {
				t.Errorf("the shortcut survives %s", name)
			}
		}

		a, b := streamPair(t)
		start(func() error { send(t, b, "x"); return nil })
		wantRead(t, a, "x")
		if wouldSkipRead(a) {
			t.Error("the shortcut is on without AllowShortcut")
		}
	})
}

func TestShortcutDoesNotTimeOutOnDataThatCame(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		a, b := drainedPair(t)
		send(t, b, "deadline")
		arrived(a)
		start(func() error { return a.SetDeadline(Read, longAgo) })
		wantRead(t, a, "deadline")

		a, b = drainedPair(t)
		send(t, b, "scope")
		arrived(a)
		must(t, greenlet.Timeout(0, func() error { wantRead(t, a, "scope"); return nil }))

		a, b = drainedPair(t)
		send(t, b, "callback")
		arrived(a)
		hub.Microtask(func() { wantRead(t, a, "callback") })
		must(t, greenlet.Yield())

		a, _ = drainedPair(t)
		must(t, a.SetDeadline(Read, timeshim.Now().Add(time.Millisecond)))
		wantError(t, "Read with nothing sent", blockers["Read"](a), os.ErrDeadlineExceeded)
	})
}

// Urgent marks and FIN make reads stop short with no edge to follow. The sender
// waits for each burst to be read before the next, whose edge would hide a stall.
func TestShortcutAgainstUrgentDataAndFIN(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		for seed := range uint64(150) {
			random := rand.New(rand.NewPCG(seed, 0))
			a, b := drainedPair(t)
			must(t, unix.SetsockoptInt(a.sysfd, unix.SOL_SOCKET, unix.SO_OOBINLINE, 1))
			must(t, a.SetDeadline(Read, timeshim.Now().Add(20*time.Second)))
			for bursts := 1 + random.IntN(4); bursts > 0; bursts-- {
				want := sendBurst(t, b, random)
				if bursts == 1 && random.IntN(2) == 0 {
					must(t, unix.Shutdown(b.sysfd, unix.SHUT_WR))
					want = append(want, endOfFile)
				}
				if random.IntN(2) == 0 {
					must(t, timeshim.Sleep(time.Microsecond)) // the event comes before the first read
				}
				var got []byte
				for len(got) < len(want) {
					buf := make([]byte, 1+random.IntN(40))
					n, err := a.Read(buf)
					// The read that follows a deadline would hide a stall too.
					if err != nil || !timeshim.Now().Before(a.sides[Read].Deadline()) {
						t.Fatalf("seed %d: stalled after %q of %q: %v", seed, got, want, err)
					}
					got = append(got, buf[:n]...)
					if n == 0 {
						got = append(got, endOfFile)
					}
				}
				if !bytes.Equal(got, want) {
					t.Fatalf("seed %d: read %q, want %q", seed, got, want)
				}
			}
			must(t, a.Close())
			must(t, b.Close())
		}
	})
}

const endOfFile = '$'

func sendBurst(t *testing.T, fd *FD, random *rand.Rand) (sent []byte) {
	for range 1 + random.IntN(4) {
		piece, flags := bytes.Repeat([]byte{byte('a' + random.IntN(26))}, 1+random.IntN(20)), 0
		if random.IntN(5) == 0 {
			flags = unix.MSG_OOB
		}
		must(t, unix.Sendto(fd.sysfd, piece, flags, nil))
		sent = append(sent, piece...)
	}
	return sent
}
