package greenlet_test

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
)

// contest is one wait that two wakers, two killers and a timeout race to end.
type contest struct {
	greenlet *greenlet.Greenlet
	waiter   atomic.Pointer[hub.Waiter] // nil until the greenlet starts
	wakes    atomic.Int32               // Wake calls that reported success

	// Owned by the hub.
	starts, aborts, links int
	outcome               error
}

func (c *contest) wait() error {
	w := hub.NewWaiter()
	c.waiter.Store(&w)
	ctx := greenlet.Context()
	c.outcome = w.Park("contest", func() { c.aborts++ })
	if c.outcome != nil && ctx.Err() == nil {
		return errors.New("the wait was cancelled, but not its context")
	}
	return nil
}

func (c *contest) wake() {
	if w := c.waiter.Load(); w != nil && w.Wake() {
		c.wakes.Add(1)
	}
}

func (c *contest) start(rng *rand.Rand, racers *sync.WaitGroup) {
	// Spread over orders of magnitude, so that some races are close on any machine.
	delay, limit := time.Microsecond<<rng.IntN(7), time.Microsecond<<rng.IntN(14)
	c.greenlet = greenlet.SpawnLater(delay, func() error {
		c.starts++
		if err := greenlet.Timeout(limit, c.wait); err != nil {
			return err
		}
		// What is left of the race must not end the next wait.
		const nap = 100 * time.Microsecond
		start := time.Now()
		if err := greenlet.Shield(sleeper(nap)); err != nil || time.Since(start) < nap {
			return errors.New("a shielded sleep was cut short")
		}
		return nil
	})
	c.greenlet.Link(func(*greenlet.Greenlet) { c.links++ })
	for _, move := range []func(){c.wake, c.wake, c.greenlet.Kill, func() { c.greenlet.KillCause(errBoom) }} {
		if rng.IntN(4) == 0 {
			continue
		}
		afterStart, spins := rng.IntN(8) > 0, rng.IntN(20)
		racers.Go(func() {
			for afterStart && c.waiter.Load() == nil && !c.greenlet.Dead() {
				runtime.Gosched()
			}
			for range spins {
				runtime.Gosched()
			}
			move()
			_ = c.greenlet.Wait() // a plain goroutine in no scope cannot be cancelled
		})
	}
}

// verdict names the one outcome, or returns "" if there was not exactly one.
func (c *contest) verdict() string {
	ran := c.starts == 1 && c.greenlet.Err() == nil
	switch wakes := c.wakes.Load(); {
	case c.links != 1:
	case c.starts == 0 && wakes == 0 && errors.Is(c.greenlet.Err(), greenlet.ErrKilled):
		return "never started"
	case ran && wakes == 1 && c.aborts == 0 && c.outcome == nil:
		return "woken"
	case ran && wakes == 0 && c.aborts == 1 && errors.Is(c.outcome, greenlet.ErrKilled):
		return "killed"
	case ran && wakes == 0 && c.aborts == 1 && errors.Is(c.outcome, greenlet.ErrTimeout):
		return "timed out"
	}
	return ""
}

func TestWakeKillAndTimeoutHaveExactlyOneOutcome(t *testing.T) {
	const rounds, contestsPerRound = 150, 4
	testkit.Run(t, func(t *testing.T) {
		verdicts := map[string]int{}
		for seed := range uint64(rounds) {
			rng := rand.New(rand.NewPCG(seed, 0))
			var racers sync.WaitGroup
			var contests [contestsPerRound]contest
			for i := range contests {
				contests[i].start(rng, &racers)
			}
			for i := range contests {
				wantErr(t, contests[i].greenlet.Wait(), nil)
			}
			wantErr(t, offHub(func() error { racers.Wait(); return nil }), nil)
			wantErr(t, greenlet.Yield(), nil) // the last links
			for i := range contests {
				c := &contests[i]
				if c.verdict() == "" {
					t.Fatalf("seed %d: %d starts, %d wakes, %d aborts, %d links; Park gave %v, Err %v",
						seed, c.starts, c.wakes.Load(), c.aborts, c.links, c.outcome, c.greenlet.Err())
				}
				verdicts[c.verdict()]++
			}
		}
		t.Log(verdicts)
	})
}
