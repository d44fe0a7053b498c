package greenlet_test

import (
	"errors"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestSpawnQueuesInOrderWithoutSwitching(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		var tr trace
		twice := func(name string) *greenlet.Greenlet {
			return greenlet.Spawn(func() error {
				tr.add(name + "1")
				greenlet.Spawn(tr.step(name + "-child"))
				defer tr.add(name + "2")
				return greenlet.Yield()
			})
		}
		a, b := twice("a"), twice("b")
		tr.add("main")
		wantErr(t, greenlet.JoinAll(a, b), nil)
		want(t, "order", tr.String(), "main a1 b1 a-child a2 b-child b2")
	})
}

func TestSpawnLaterStartsByDeadlineThenByCreation(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		var tr trace
		wantErr(t, greenlet.JoinAll(
			greenlet.SpawnLater(time.Hour, tr.step("late1")),
			greenlet.SpawnLater(time.Hour, tr.step("late2")),
			greenlet.SpawnLater(time.Minute, tr.step("soon")),
			greenlet.SpawnLater(-time.Minute, tr.step("overdue")),
			greenlet.Spawn(tr.step("now")),
		), nil)
		want(t, "order", tr.String(), "now overdue soon late1 late2")
		want(t, "elapsed", clock.Elapsed(), time.Hour)
	})
}

func TestIdentity(t *testing.T) {
	want(t, "Current outside a hub", greenlet.Current(), nil)
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		var inGreenlet *greenlet.Greenlet
		inCallback := greenlet.Current()
		hub.Microtask(func() { inCallback = greenlet.Current() })
		g := greenlet.Spawn(func() error { inGreenlet = greenlet.Current(); return nil })
		want(t, "String", g.String(), "greenlet 2")
		g.SetName("worker")
		wantErr(t, g.Join(), nil)
		want(t, "Current in a greenlet", inGreenlet, g)
		want(t, "Current in a callback", inCallback, nil)
		want(t, "main's ID", greenlet.Current().ID(), 1)
		want(t, "Name", g.Name(), "worker")
		want(t, "String", g.String(), `greenlet 2 "worker"`)
		want(t, "Hub", g.Hub(), hub.Current())
	})
}

func TestMisuseNamesItsCure(t *testing.T) {
	wantPanic(t, "Spawn called outside a hub; wrap", func() { greenlet.Spawn(nothing) })
	wantPanic(t, "SpawnLater called outside a hub", func() { greenlet.SpawnLater(0, nothing) })
	wantPanic(t, "Async called outside a hub", func() { greenlet.Async(func() (int, error) { return 0, nil }) })
	wantPanic(t, "needs a context", func() { _ = greenlet.WithContext(nil, nothing) }) //nolint:staticcheck // the misuse under test
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		wantPanic(t, "Spawn needs a function", func() { greenlet.Spawn(nil) })
		wantPanic(t, "Async needs a function", func() { greenlet.Async[int](nil) })
		wantPanic(t, "Link needs a function", func() { greenlet.Current().Link(nil) })
		wantPanic(t, "JoinAll needs greenlets", func() { _ = greenlet.JoinAll(nil) })
		wantPanic(t, "cannot wait for its own end", func() { _ = greenlet.Current().Join() })
	})
}

func TestFuture(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		f := greenlet.Async(func() (int, error) { return 7, errors.Join(timeshim.Sleep(time.Hour), errBoom) })
		wantErr(t, greenlet.Timeout(time.Second, func() error {
			value, err := f.Get()
			want(t, "value after a timeout", value, 0)
			return err
		}), greenlet.ErrTimeout)
		wantErr(t, timeshim.Sleep(2*time.Hour), nil) // it fails with nobody waiting, and is not reported
		for range 2 {
			value, err := f.Get()
			want(t, "value", value, 7)
			wantErr(t, err, errBoom)
		}
	})
}

func TestCallbacksCannotBlock(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		g := parked(t)
		var errs []error
		hub.Microtask(func() {
			errs = []error{greenlet.Yield(), timeshim.Sleep(time.Second), g.Wait(), greenlet.Timeout(time.Second, g.Join)}
			g.Kill()
		})
		wantErr(t, g.Join(), greenlet.ErrKilled)
		want(t, "calls", len(errs), 4)
		for _, err := range errs {
			wantErr(t, err, hub.ErrCannotBlock)
		}
	})
}

func TestSwitchingDoesNotAllocate(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		greenlet.Spawn(func() error {
			for {
				if err := timeshim.Sleep(time.Second); err != nil {
					return err
				}
			}
		})
		want(t, "allocations", testing.AllocsPerRun(200, func() {
			if err := errors.Join(greenlet.Yield(), timeshim.Sleep(time.Second)); err != nil {
				t.Error(err)
			}
		}), 0)
	})
}
