package greenlet_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestWaitAvailableWakesNoCrowd(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		const n = 200
		pool := greenlet.NewPool(1)
		var all greenlet.Group
		for range n {
			all.Spawn(func() error {
				err := pool.WaitAvailable()
				if _, ok := pool.TrySpawn(greenlet.Yield); !ok {
					t.Error("WaitAvailable returned with no slot free")
				}
				return err
			})
		}
		if err := all.Join(); err != nil {
			t.Fatal(err)
		}
		if switches := hub.Current().Stats().Switches; switches > 6*n {
			t.Errorf("%d switches for %d waiters", switches, n)
		}
	})
}

// countingError counts the walks that pass through it.
type countingError struct {
	error
	walks *int
}

func (e countingError) Unwrap() error { *e.walks++; return e.error }

func TestChainOfWrappedErrorsIsWalkedLinearly(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		const depth = 200
		walks := 0
		var descend func(n int) error
		descend = func(n int) error {
			if n == 0 {
				return errDiskFull
			}
			return countingError{greenlet.Spawn(func() error { return descend(n - 1) }).Join(), &walks}
		}
		failure := descend(depth)
		g := greenlet.Spawn(sleepAnHour)
		g.KillCause(failure)
		if walks > 3*depth || !errors.Is(g.Err(), errDiskFull) {
			t.Errorf("%d steps for a chain of %d, which gave %v", walks, depth, g.Err())
		}
	})
}

// countingContext counts how often it is asked whether it has ended.
type countingContext struct {
	context.Context
	asked *atomic.Int64
}

func (c countingContext) Err() error { c.asked.Add(1); return c.Context.Err() }

func TestContextsOnAVirtualClockEndOnTimeWithoutAScanEachTurn(t *testing.T) {
	if !testkit.InChild(t) { // other tests' goroutines would call for scans
		return
	}
	runtime.GOMAXPROCS(1) // so that giving way is sure to run the goroutine with the news
	clock := hubtest.NewClock()
	hubtest.Run(t, func() {
		const n = 1000
		var asked atomic.Int64
		var all greenlet.Group
		for i := range n {
			ctx, cancel := context.WithCancel(t.Context())
			due := time.Duration(i+1) * time.Second
			timeshim.AfterFunc(due, cancel)
			all.Spawn(func() error {
				err := greenlet.WithContext(countingContext{ctx, &asked}, sleepAnHour)
				if clock.Elapsed() != due {
					t.Errorf("a context that ended at %v was noticed at %v", due, clock.Elapsed())
				}
				return err
			})
		}
		if err := all.Join(); err != nil {
			t.Fatal(err)
		}
		if asked.Load() > 50*n {
			t.Errorf("%d contexts were asked %d times", n, asked.Load())
		}
	}, hub.WithClock(clock))
}
