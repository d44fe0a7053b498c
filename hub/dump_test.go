package hub_test

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/timeshim"
)

func spawnNamed(name string, fn func() error) *greenlet.Greenlet {
	g := greenlet.Spawn(fn)
	g.SetName(name)
	return g
}

func TestDumpOfAStalledHub(t *testing.T) {
	eachBaton(t, func(t *testing.T, baton hub.Option) {
		var dump hub.Dump
		var began time.Time
		hubtest.Run(t, func() {
			_ = timeshim.Sleep(time.Hour)
			began = timeshim.Now()
			spawnNamed("waiter", parkUntilCancelled)
			_ = timeshim.Sleep(time.Minute)
			spawnNamed("yielder", greenlet.Yield)
			_ = greenlet.Yield()
			spawnNamed("newborn", parkUntilCancelled)

			var done atomic.Bool
			h := hub.Current()
			native.Go(func() { dump = h.Dump(); done.Store(true) })
			for !done.Load() {
			}
		}, baton, hub.WithClock(hubtest.NewClock()), hub.WithStallThreshold(0))

		want := []hub.GreenletInfo{
			{ID: 1, Name: "main", State: "running", Stack: "TestDumpOfAStalledHub"},
			{ID: 2, Name: "waiter", Parent: 1, State: "waiting", Reason: "the test's wait", Since: began, Stack: "parkUntilCancelled"},
			{ID: 3, Name: "yielder", Parent: 1, State: "ready", Stack: "Yield"},
			{ID: 4, Name: "newborn", Parent: 1, State: "not started"},
		}
		wantEqual(t, "count", dump.Stats.Greenlets, len(want))
		if len(dump.Greenlets) != len(want) {
			t.Fatalf("got %+v", dump.Greenlets)
		}
		for i, got := range dump.Greenlets {
			wantText(t, got.Stack, want[i].Stack)
			wantEqual(t, "has a stack", got.Stack != "", want[i].Stack != "")
			got.Stack = want[i].Stack
			wantEqual(t, "greenlet", got, want[i])
		}
	})
}

// The race detector is the chief judge here.
func TestDumpOfABusyHub(t *testing.T) {
	eachBaton(t, func(t *testing.T, baton hub.Option) {
		h := serve(t, baton)
		wantEqual(t, "listed", slices.Contains(hub.All(), h), true)
		churn := func() (err error) {
			for err == nil {
				err = spawnNamed("brief", func() error { return timeshim.Sleep(time.Microsecond) }).Join()
			}
			return err
		}
		wantErr(t, h.Do(func() error {
			for range 4 {
				spawnNamed("churn", churn)
			}
			return nil
		}), nil)
		start := time.Now()
		for dumps, switches := 0, uint64(0); dumps < 30 || switches < 1000; dumps++ {
			dump := h.Dump()
			if dump.Stats.Switches < switches || time.Since(start) > hangLimit {
				t.Fatalf("switches went from %d to %d", switches, dump.Stats.Switches)
			}
			switches = dump.Stats.Switches
			for _, g := range dump.Greenlets {
				if g.Name == "churn" && g.State == "waiting" {
					wantText(t, g.Stack, "TestDumpOfABusyHub")
					wantEqual(t, "has a start", g.Since.IsZero(), false)
				}
			}
		}
	})
}

func TestStatsCount(t *testing.T) {
	eachBaton(t, func(t *testing.T, baton hub.Option) {
		var h *hub.Hub
		hubtest.Run(t, func() {
			h = hub.Current()
			spawnNamed("sleeper", func() error { return timeshim.Sleep(time.Hour) })
			spawnNamed("offloader", func() error {
				_, err := hub.Offload(func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, nil })
				return err
			})
			for range 10 {
				_ = greenlet.Yield()
			}
			s := h.Stats()
			wantEqual(t, "switches", s.Switches, 13)
			wantEqual(t, "greenlets, timers and offloads", [3]int{s.Greenlets, s.Timers, s.Offloads}, [3]int{3, 1, 1})
		}, baton)
		s := h.Stats()
		wantEqual(t, "switches at the end", s.Switches, 15)
		wantEqual(t, "what is left", [3]int{s.Greenlets, s.Timers, s.Offloads}, [3]int{})
		wantEqual(t, "listed", slices.Contains(hub.All(), h), false)
	})
}

func TestStatsMeasureDelays(t *testing.T) {
	const work = 2 * time.Millisecond
	logTo(t, func(string) {})
	hubtest.Run(t, func() {
		greenlet.Spawn(func() (err error) {
			for ; err == nil; err = greenlet.Yield() {
				for start := time.Now(); time.Since(start) < work; {
				}
			}
			return err
		})
		for start := time.Now(); ; _ = timeshim.Sleep(time.Nanosecond) {
			s := hub.Current().Stats()
			if s.MaxReadyDelay >= work && s.MaxLoopLag >= work/2 {
				return
			}
			if time.Since(start) > hangLimit {
				t.Fatalf("the delays never showed: %+v", s)
			}
		}
	}, hub.WithStallThreshold(testThreshold))
}
