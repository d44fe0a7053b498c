//go:build unix

package poller_test

import (
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/poller"
)

// waitInBackground calls Wait with no time limit and then after, until stop.
func waitInBackground(t *testing.T, p *poller.Poller, after func()) (stop func()) {
	var stopping atomic.Bool
	var loop sync.WaitGroup
	loop.Go(func() {
		buf := make([]poller.Event, 8)
		for !stopping.Load() {
			if _, err := p.Wait(buf, -1); err != nil {
				t.Error(err)
				return
			}
			after()
		}
	})
	return func() {
		stopping.Store(true)
		must(t, p.Interrupt())
		loop.Wait()
	}
}

func TestEarlyInterruptIsKept(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		for _, timeout := range []time.Duration{-1, time.Hour, math.MaxInt64} {
			must(t, p.Interrupt())
			expectNone(t, p, anything) // a zero timeout must not use it up
			if n, err := p.Wait(make([]poller.Event, 1), timeout); n != 0 || err != nil {
				t.Fatalf("Wait(%v) = %d, %v", timeout, n, err)
			}
		}
	})
}

func TestInterruptsMergeIntoOneReturn(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		// A stray signal may end any one wait early, but not every one.
		for range 10 {
			for range 70_000 { // more than a pipe holds
				must(t, p.Interrupt())
			}
			_, err := p.Wait(make([]poller.Event, 1), -1)
			must(t, err)
			if sleep(t, p, 5*time.Millisecond) == 1 {
				return
			}
		}
		t.Fatal("an interrupt that was already answered ends the next Wait too")
	})
}

// Each sender publishes a number, interrupts, and waits until the loop has seen
// it. Nothing else wakes the loop for the last sender, so a lost interrupt hangs.
func TestRacingInterruptsAreNeverLost(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		const senders, rounds = 3, 4000
		var posted [senders]atomic.Bool
		seen := make(chan struct{}, senders)
		stop := waitInBackground(t, p, func() {
			for i := range posted {
				if posted[i].Swap(false) {
					seen <- struct{}{}
				}
			}
		})
		defer stop()
		random := rand.New(rand.NewPCG(1, 2))
		for range rounds {
			active := 1 + random.IntN(senders)
			var round sync.WaitGroup
			for i := range active {
				delay := time.Duration(random.IntN(20_000))
				round.Go(func() {
					for start := time.Now(); time.Since(start) < delay; {
						continue
					}
					posted[i].Store(true)
					if err := p.Interrupt(); err != nil {
						t.Error(err)
					}
				})
			}
			for range active {
				<-seen
			}
			round.Wait()
		}
	})
}

func TestShortTimeoutsRoundUp(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		for _, d := range []time.Duration{1, 100 * time.Microsecond, 999 * time.Microsecond, 1500 * time.Microsecond} {
			const sleeps = 10
			waits := 0
			for range sleeps {
				waits += sleep(t, p, d)
			}
			if waits > 3*sleeps { // rounding down spins through hundreds
				t.Errorf("%d sleeps of %v took %d waits", sleeps, d, waits)
			}
		}
	})
}

func TestShortTimeoutAfterAnInterruptedLongOne(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		interrupted := make(chan error, 1)
		go func() {
			awaitWait(t, "TestShortTimeoutAfterAnInterruptedLongOne")
			interrupted <- p.Interrupt()
		}()
		_, err := p.Wait(make([]poller.Event, 1), time.Hour)
		must(t, err)
		must(t, <-interrupted)
		start := time.Now()
		sleep(t, p, time.Millisecond)
		if took := time.Since(start); took > waitLimit {
			t.Fatalf("the short sleep took %v", took)
		}
	})
}

func TestWaitDoesNotAllocate(t *testing.T) {
	eachBackend(t, func(t *testing.T, p *poller.Poller) {
		a, b := socketPair(t)
		must(t, p.Add(a.fd, 1))
		buf, data := make([]poller.Event, 8), make([]byte, 1)
		wait := func(timeout time.Duration) {
			_, err := p.Wait(buf, timeout)
			must(t, err)
		}
		for name, cycle := range map[string]func(){
			"idle":      func() { wait(0) },
			"timeout":   func() { wait(time.Microsecond) },
			"interrupt": func() { must(t, p.Interrupt()); wait(-1) },
			"event": func() {
				must(t, p.Arm(a.fd, poller.Readable))
				_, err := unix.Write(b.fd, data)
				must(t, err)
				wait(-1)
				_, err = unix.Read(a.fd, data)
				must(t, err)
			},
		} {
			if allocs := testing.AllocsPerRun(50, cycle); allocs != 0 {
				t.Errorf("%s: %v allocations a cycle", name, allocs)
			}
		}
	})
}
