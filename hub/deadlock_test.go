package hub_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/engine"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func warnAfter(d time.Duration) hub.Option {
	return engine.Option[hub.Option](func(c *engine.Config) { c.Core.DeadlockWarning = d })
}

func TestStrictDeadlockListsWaitsAndUnwinds(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var g *greenlet.Greenlet
		err := hub.Run(func() error {
			timeshim.AfterFunc(time.Hour, func() {}).Stop()
			g = greenlet.Spawn(parkUntilCancelled)
			g.SetName("stuck")
			return g.Join()
		}, with(opts, hub.WithStrictDeadlock())...)
		wantErr(t, err, hub.ErrDeadlock, `"main": waiting in`, `"stuck": waiting in the test's wait`)
		wantErr(t, g.Err(), hub.ErrKilled)
	})
}

func TestHoldPutsOffDeadlockUntilReleased(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var released atomic.Bool
		wantErr(t, hub.Run(func() error {
			first, second := hub.Current().Hold(), hub.Current().Hold()
			first()
			first()
			time.AfterFunc(10*time.Millisecond, func() { released.Store(true); second() })
			return parkUntilCancelled()
		}, with(opts, hub.WithStrictDeadlock())...), hub.ErrDeadlock)
		wantEqual(t, "released before the verdict", released.Load(), true)
	})
}

func TestWakeThenReleaseIsNoDeadlock(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		for range 2000 {
			w, release := hub.NewWaiter(), hub.Current().Hold()
			go func() { w.Wake(); release() }()
			if err := w.Park("a goroutine", nil); err != nil {
				t.Fatal(err)
			}
		}
	}, hub.WithStrictDeadlock())
}

func TestDeadlockWarnsOnceAndWaitsOn(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var w hub.Waiter
		warnings := 0
		warn := func(err error) {
			warnings++
			wantErr(t, err, hub.ErrDeadlock, "waiting in a reply")
			parked := w
			time.AfterFunc(20*time.Millisecond, func() { parked.Wake() })
		}
		wantErr(t, hub.Run(func() error {
			w = hub.NewWaiter()
			return w.Park("a reply", nil)
		}, with(opts, warnAfter(time.Millisecond), hub.WithErrorHandler(warn))...), nil)
		wantEqual(t, "warnings", warnings, 1)
	})
}
