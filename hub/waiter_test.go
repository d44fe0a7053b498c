package hub_test

import (
	"runtime"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
)

func TestEarlyWakeIsKept(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		switched := false
		hub.Microtask(func() { switched = true })
		w := hub.NewWaiter()
		wantEqual(t, "first Wake", w.Wake(), true)
		wantEqual(t, "second Wake", w.Wake(), false)
		wantErr(t, w.Park("", nil), nil)
		wantEqual(t, "switched", switched, false)
		hub.NewWaiter()
		wantEqual(t, "Wake of a finished wait", w.Wake(), false)
	})
}

func TestOnlyTheMakerParks(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		w := hub.NewWaiter()
		wantErr(t, greenlet.Spawn(func() error {
			wantText(t, panicOf(func() { _ = w.Park("", nil) }), "maker")
			return nil
		}).Join(), nil)
	})
}

func TestWakeAndKillFromOutsideHaveOneOutcome(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		h, other := serve(t, opts...), serve(t, opts...)
		for range 300 {
			waiters, aborted := make(chan hub.Waiter, 1), false
			var g *greenlet.Greenlet
			wantErr(t, h.Do(func() error {
				g = greenlet.Spawn(func() error {
					w := hub.NewWaiter()
					waiters <- w
					return w.Park("a race", func() { aborted = true })
				})
				return nil
			}), nil)
			w := <-waiters
			wantErr(t, other.Post(g.Kill), nil)
			runtime.Gosched()
			woken := w.Wake()
			if err := g.Join(); woken != (err == nil) || woken == aborted {
				t.Fatalf("Wake = %v, but Park = %v and aborted = %v", woken, err, aborted)
			}
		}
	})
}
