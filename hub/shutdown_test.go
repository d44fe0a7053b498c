package hub_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

func TestShutdownUnwindsTenThousandGreenlets(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		const count = 10_000
		descriptors, goroutines := testkit.OpenDescriptors(t), goleak.IgnoreCurrent()
		unwound := 0
		wantErr(t, hub.Run(func() error {
			hub.Current().Hold()
			for i := range count {
				greenlet.Spawn(func() error {
					defer func() {
						switch i % 100 {
						case 0:
							wantErr(t, timeshim.Sleep(time.Hour), hub.ErrKilled)
						case 1:
							wantErr(t, greenlet.Shield(func() error { return timeshim.Sleep(time.Millisecond) }), nil)
						}
						unwound++
					}()
					return parkUntilCancelled()
				})
			}
			return greenlet.Yield()
		}, with(opts, hub.WithGrace(hangLimit))...), nil)
		wantEqual(t, "greenlets unwound", unwound, count)
		wantEqual(t, "descriptors", testkit.OpenDescriptors(t), descriptors)
		goleak.VerifyNone(t, goroutines)
	})
}

func TestCleanUpFindsItsHelpersAndItsHubAlive(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var leftBehind *greenlet.Greenlet
		hubtest.Run(t, func() {
			greenlet.Spawn(func() error {
				h, flush := hub.Current(), new(syncshim.Event)
				helper := greenlet.Spawn(flush.Wait)
				wantErr(t, parkUntilCancelled(), hub.ErrKilled)
				return greenlet.Shield(func() error {
					timeshim.AfterFunc(time.Millisecond, flush.Set)
					wantErr(t, helper.Join(), nil)
					_, err := hub.Offload(func(context.Context) (int, error) { return 0, h.Do(greenlet.Yield) })
					wantErr(t, err, nil)
					leftBehind = greenlet.Spawn(parkUntilCancelled)
					wantErr(t, greenlet.Spawn(func() error { return errBoom }).Join(), errBoom)
					return nil
				})
			})
			wantErr(t, greenlet.Yield(), nil)
		}, opts...)
		wantErr(t, leftBehind.Err(), hub.ErrKilled)
	})
}

func TestStragglersAreNamedAndTheirJoinersFreed(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		// A strict hub knows that waiting is hopeless, and skips the grace period.
		for _, limit := range [][]hub.Option{{hub.WithGrace(10 * time.Millisecond)}, {hub.WithGrace(time.Hour), hub.WithStrictDeadlock()}} {
			outside := make(chan error)
			err := hub.Run(func() error {
				h, started := hub.Current(), hub.NewWaiter()
				defer h.Hold()()
				monkey.Go(func() {
					outside <- h.Do(func() error {
						greenlet.Current().SetName("stubborn")
						started.Wake()
						return straggle()
					})
				})
				return errors.Join(started.Park("the straggler", nil), errBoom)
			}, with(opts, limit...)...)
			wantErr(t, err, hub.ErrShutdownTimeout, `"stubborn": waiting in a wait that never ends`)
			wantErr(t, err, errBoom)
			wantErr(t, <-outside, hub.ErrShutdownTimeout)
		}
	})
}

func TestShutdownOfStalledHubIsBounded(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		descriptors, goroutines := testkit.OpenDescriptors(t), goleak.IgnoreCurrent()
		stall := make(chan struct{})
		var stalled *core.Hub
		err := hub.Run(func() error {
			stalled = core.CurrentHub()
			return hub.Current().Post(func() { <-stall })
		}, with(opts, hub.WithGrace(100*time.Millisecond))...)
		wantErr(t, err, hub.ErrShutdownTimeout, "callbacks")
		close(stall)
		for !stalled.Stopped() { // goleak cannot wait for a patched build's loop, which it does not see
			runtime.Gosched()
		}
		goleak.VerifyNone(t, goroutines)
		wantEqual(t, "descriptors once the stall ends", testkit.OpenDescriptors(t), descriptors)
	})
}

func TestDroppedCallbacksAreReported(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		opts = with(opts, hub.WithGrace(10*time.Millisecond))
		var endless func()
		endless = func() { hub.Microtask(endless) }
		wantErr(t, hub.Run(func() error { endless(); return nil }, opts...), hub.ErrShutdownTimeout)
		wantErr(t, hub.Run(func() error {
			for range 10_000 {
				wantErr(t, hub.Current().Post(func() { time.Sleep(time.Millisecond) }), nil)
			}
			return nil
		}, opts...), hub.ErrShutdownTimeout)
	})
}

func TestShutdownKillsAChildThatItsParentOnlyWaitsFor(t *testing.T) {
	for name, wait := range map[string]func(child *greenlet.Greenlet, held *syncshim.Mutex){
		"for its lock": func(_ *greenlet.Greenlet, held *syncshim.Mutex) { held.Lock() },
		"for its end":  func(child *greenlet.Greenlet, _ *syncshim.Mutex) { _ = greenlet.Shield(child.Wait) },
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T) {
				var held syncshim.Mutex
				greenlet.Spawn(func() error {
					child := greenlet.Spawn(func() error { held.Lock(); defer held.Unlock(); return parkUntilCancelled() })
					defer wait(child, &held)
					return parkUntilCancelled()
				})
				wantErr(t, greenlet.WaitIdle(), nil)
			})
		})
	}
}

func TestGreenletsNotYetKilledUnwindWhenTheGraceEnds(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		unwound := make(chan struct{})
		err := hub.Run(func() error {
			greenlet.Spawn(func() error {
				child := greenlet.Spawn(func() error { defer close(unwound); return timeshim.Sleep(time.Hour) })
				return greenlet.Shield(child.Wait)
			})
			return greenlet.WaitIdle()
		}, with(opts, hub.WithGrace(10*time.Millisecond))...)
		wantErr(t, err, hub.ErrShutdownTimeout)
		<-unwound
	})
}

func TestAbandonedGreenletIsHandedNothing(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var mu syncshim.Mutex
		var items syncshim.Queue[int]
		mu.Lock()
		wantErr(t, hub.Run(func() error {
			greenlet.Spawn(func() error { return straggleIn(mu.Lock) })
			greenlet.Spawn(func() error { return straggleIn(func() { _, _ = items.Get() }) })
			return greenlet.Yield()
		}, with(opts, hub.WithGrace(10*time.Millisecond))...), hub.ErrShutdownTimeout)
		mu.Unlock()
		wantErr(t, items.Put(1), nil)
		wantEqual(t, "the lock is free", mu.TryLock(), true)
		wantEqual(t, "items stored", items.Len(), 1)
	})
}

func TestRunReturnsTheFailuresOfAnAbandonedHub(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		err := hub.Run(func() error {
			greenlet.Async(func() (int, error) { return 0, errBoom })
			greenlet.Spawn(straggle)
			return greenlet.Yield()
		}, with(opts, hub.WithGrace(10*time.Millisecond))...)
		wantErr(t, err, hub.ErrShutdownTimeout)
		wantErr(t, err, errBoom)
	})
}
