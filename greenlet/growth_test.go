package greenlet_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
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

func TestBusyHubOnAVirtualClockDoesNotAskContextsAtEachPass(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		const passes = 10_000
		var asked atomic.Int64
		greenlet.Spawn(func() error { return greenlet.WithContext(countingContext{t.Context(), &asked}, sleepAnHour) })
		for range passes {
			wantErr(t, greenlet.Yield(), nil)
		}
		if asked.Load() > passes/10 {
			t.Errorf("a context was asked %d times in %d passes", asked.Load(), passes)
		}
	})
}
