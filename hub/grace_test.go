package hub_test

import (
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

// The grace is real time, so these tests take it. A clean-up uses a small part of its own.
const (
	shortGrace   = 500 * time.Millisecond
	shortCleanUp = shortGrace / 4
)

// saveFor is clean-up that needs d.
func saveFor(d time.Duration, saved *int) {
	if greenlet.Shield(func() error { return timeshim.Sleep(d) }) == nil {
		*saved++
	}
}

func TestEachGraceRunsFromItsOwnKill(t *testing.T) {
	t.Parallel()
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		const generations = 5 // which together outlast one grace
		saved := 0
		var worker func(generation int) error
		worker = func(generation int) error {
			defer saveFor(shortCleanUp, &saved)
			if generation < generations {
				greenlet.Spawn(func() error { return worker(generation + 1) })
			}
			return parkUntilCancelled()
		}
		wantErr(t, hub.Run(func() error {
			greenlet.Spawn(func() error { return worker(1) })
			return greenlet.WaitIdle()
		}, with(opts, hub.WithGrace(shortGrace))...), nil)
		wantEqual(t, "clean-ups that finished", saved, generations)
	})
}

func TestAStragglerCostsItsChildrenNoGrace(t *testing.T) {
	t.Parallel()
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		saved := make(chan int, 1)
		err := hub.Run(func() error {
			greenlet.Spawn(func() error {
				greenlet.Spawn(func() error {
					count := 0
					defer func() { saved <- count }()
					defer saveFor(shortCleanUp, &count)
					return timeshim.Sleep(time.Hour)
				})
				return straggle()
			})
			return greenlet.WaitIdle()
		}, with(opts, hub.WithGrace(shortGrace))...)
		wantErr(t, err, hub.ErrShutdownTimeout)
		wantEqual(t, "clean-ups that had finished when Run returned", len(saved), 1)
	})
}

func TestCleanUpsThatSpawnCannotProlongAShutdown(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var respawn func()
		respawn = func() {
			greenlet.Spawn(func() error {
				return straggleIn(func() {
					_ = timeshim.Sleep(time.Millisecond)
					respawn()
					_ = greenlet.Yield() // so that it starts before its kill
				})
			})
		}
		err := hub.Run(func() error {
			respawn()
			return greenlet.Yield()
		}, with(opts, hub.WithGrace(20*time.Millisecond))...)
		wantErr(t, err, hub.ErrShutdownTimeout)
	})
}
