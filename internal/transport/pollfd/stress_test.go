//go:build unix

package pollfd

import (
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

// everywhere runs worker six times at once: on two plain goroutines, and on
// two greenlets of each of two hubs.
func everywhere(t *testing.T, opts []hub.Option, seed uint64, worker func(*rand.Rand)) (wait func()) {
	var group sync.WaitGroup
	var id atomic.Uint64
	run := func() { worker(rand.New(rand.NewPCG(seed, id.Add(1)))) }
	for range 2 {
		group.Go(run)
		inHub(t, &group, opts, func() {
			other := start(func() error { run(); return nil })
			run()
			must(t, other.result())
		})
	}
	return group.Wait
}

// harass runs fn, and in a hub sometimes kills it or times it out.
func harass(random *rand.Rand, fn func() error) error {
	choice, delay := random.IntN(4), time.Duration(random.IntN(300))*time.Microsecond
	switch {
	case hub.Current() == nil || choice > 1:
		return fn()
	case choice == 0:
		return greenlet.Timeout(delay, fn)
	}
	victim := start(fn)
	defer time.AfterFunc(delay, victim.Kill).Stop()
	return victim.result()
}

func isOneOf(err error, targets ...error) bool {
	for _, target := range targets {
		if errors.Is(err, target) {
			return true
		}
	}
	return false
}

func wantIdle(t *testing.T, fd *FD) {
	t.Helper()
	fd.mu.Lock()
	defer fd.mu.Unlock()
	for dir, s := range fd.sides {
		if s.Len() != 0 || s.via != nil {
			t.Errorf("direction %d is left as %+v", dir, s)
		}
	}
	if fd.calls != 0 || fd.holds != 0 || fd.sides[Read].Watched() || len(fd.registrations) != 0 {
		t.Errorf("left with %d calls, %d holds, %d registrations and hang-up waiters %v",
			fd.calls, fd.holds, len(fd.registrations), fd.sides[Read].Watched())
	}
}

// One byte is in flight at a time and no timer runs, so a lost wake-up hangs.
func TestStressNoWakeUpIsLost(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		a, b := tcpPair(t)
		wait := everywhere(t, opts, 1, func(random *rand.Rand) {
			for buf := make([]byte, 2); ; {
				var err error
				if random.IntN(4) == 0 {
					err = a.WaitReady(Read)
				} else {
					_, err = a.Read(buf)
					if err == nil {
						_, err = a.Write(buf[:1])
					}
				}
				if err != nil {
					wantError(t, "worker", err, net.ErrClosed)
					return
				}
			}
		})
		for i := range 2000 {
			text := string(rune('a' + i%26))
			send(t, b, text)
			wantRead(t, b, text)
		}
		must(t, a.Close())
		wait()
		wantIdle(t, a)
	})
}

// However reads are cut short, each byte is read exactly once.
func TestStressCancelledReadsLoseNothing(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		a, b := tcpPair(t)
		var received [256]atomic.Int32
		wait := everywhere(t, opts, 2, func(random *rand.Rand) {
			for ended := false; !ended; {
				buf := make([]byte, 1+random.IntN(8))
				err := harass(random, func() error {
					n, err := a.Read(buf)
					for _, c := range buf[:n] {
						received[c].Add(1)
					}
					ended = n == 0 && err == nil
					return err
				})
				if errors.Is(err, os.ErrDeadlineExceeded) {
					err = a.SetDeadline(Read, time.Time{})
				}
				if !isOneOf(err, nil, hub.ErrKilled, hub.ErrTimeout) {
					t.Errorf("Read = %v", err)
					return
				}
			}
		})
		const laps = 4
		random := rand.New(rand.NewPCG(2, 0))
		for i := range laps * len(received) {
			_, err := b.Write([]byte{byte(i)})
			must(t, err)
			switch random.IntN(8) {
			case 0:
				time.Sleep(100 * time.Microsecond)
			case 1:
				must(t, a.SetDeadline(Read, time.Now().Add(time.Duration(random.IntN(200)-100)*time.Microsecond)))
			default:
				runtime.Gosched()
			}
		}
		must(t, b.Close())
		wait()
		for c := range received {
			if n := received[c].Load(); n != laps {
				t.Errorf("byte %d was read %d times, want %d", c, n, laps)
			}
		}
		must(t, a.Close())
		wantIdle(t, a)
	})
}

func TestStressCloseRacesEverything(t *testing.T) {
	calls := []string{"Read", "Write", "Do", "RawRead", "RawWrite", "readable", "writable", "WaitHangup"}
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		for seed := range uint64(40) {
			a, b := streamPair(t)
			var closes atomic.Int32
			closeA := func() error {
				err := a.Close()
				if err == nil {
					closes.Add(1)
				}
				return err
			}
			wait := everywhere(t, opts, seed, func(random *rand.Rand) {
				for err := error(nil); !errors.Is(err, net.ErrClosed); {
					switch choice := random.IntN(60); {
					case choice == 0:
						err = closeA()
					case choice < 10:
						err = setDeadlines(a, timeshim.Now().Add(time.Duration(random.IntN(500))*time.Microsecond))
					case choice < 20:
						err = setDeadlines(a, time.Time{})
					default:
						err = harass(random, func() error { return blockers[calls[choice%len(calls)]](a) })
					}
					if !isOneOf(err, nil, net.ErrClosed, os.ErrDeadlineExceeded, hub.ErrKilled, hub.ErrTimeout) {
						t.Errorf("seed %d: %v", seed, err)
						return
					}
				}
			})
			buf := make([]byte, 8192)
			for range seed % 8 {
				_, _ = unix.Write(b.sysfd, buf[:100]) // these fail once a worker has closed
				_, _ = unix.Read(b.sysfd, buf)
				time.Sleep(200 * time.Microsecond)
			}
			_ = closeA()
			wait()
			if n := closes.Load(); n != 1 {
				t.Errorf("seed %d: %d closes succeeded", seed, n)
			}
			must(t, b.WaitHangup())
			must(t, b.Close())
			wantIdle(t, a)
		}
	})
}
