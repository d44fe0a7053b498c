package hub_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestRunReturnsTheOutcomeOfMain(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		opts = with(opts, hub.WithErrorHandler(func(err error) { t.Errorf("also reported: %v", err) }))
		wantErr(t, hub.Run(func() error { return errBoom }, opts...), errBoom)
		wantErr(t, hub.Run(func() error { panic(errBoom) }, opts...), errBoom, "panic", "hub_test.go")
		wantErr(t, hub.Run(func() error { runtime.Goexit(); return nil }, opts...), hub.ErrGoexit)
	})
}

func TestBadOptions(t *testing.T) {
	for phrase, option := range map[string]hub.Option{
		"WithBaton":           hub.WithBaton(9),
		"back end":            hub.WithPoller(99),
		"WithGrace":           hub.WithGrace(0),
		"WithErrorHandler":    hub.WithErrorHandler(nil),
		"WithMicrotaskBudget": hub.WithMicrotaskBudget(-1),
		"WithOffloadLimit":    hub.WithOffloadLimit(0),
		"nil Option":          nil,
	} {
		wantText(t, hub.Run(func() error { return errBoom }, option), phrase)
	}
	wantText(t, hub.Run(nil), "main function")
}

func TestMisuseNamesTheCure(t *testing.T) {
	wantText(t, panicOf(func() { hub.Microtask(func() {}) }), "hub.Run")
	wantText(t, panicOf(func() { hub.Current().Hold() }), "hub.Run")
	wantText(t, panicOf(func() { _ = hub.Waiter{}.Park("", nil) }), "NewWaiter")
	hubtest.Run(t, func() {
		wantText(t, panicOf(func() { hub.Microtask(nil) }), "not nil")
		wantText(t, panicOf(func() { _ = hub.Current().Post(nil) }), "not nil")
		wantText(t, panicOf(func() { _ = hub.Current().Do(nil) }), "not nil")
		wantText(t, panicOf(func() { _, _ = hub.Offload[int](nil) }), "not nil")
	})
}

func TestNesting(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		nest := func() error { return hub.Run(func() error { return errBoom }) }
		wantErr(t, nest(), hub.ErrNested)
		var inCallback error
		hub.Microtask(func() { inCallback = nest() })
		_, offloaded := hub.Offload(func(context.Context) (int, error) { return 0, nest() })
		wantErr(t, inCallback, hub.ErrNested)
		wantErr(t, offloaded, errBoom)
	})
}

func TestHubsCallEachOther(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		hubs := []*hub.Hub{serve(t, opts...), serve(t, opts...), serve(t, opts...)}
		counts := make([]int, len(hubs)) // each belongs to one hub
		var callers sync.WaitGroup
		for from := range hubs {
			to := (from + 1) % len(hubs)
			call := func() error {
				return hubs[to].Do(func() error {
					wantEqual(t, "Current is the callee", hub.Current() == hubs[to], true)
					counts[to]++
					return nil
				})
			}
			callers.Go(func() {
				for range 100 {
					wantErr(t, errors.Join(call(), hubs[from].Do(call)), nil)
				}
			})
		}
		callers.Wait()
		wantEqual(t, "counts", fmt.Sprint(counts), "[200 200 200]")
	})
}

// Each post finds the hub going to sleep, where a wake-up is easiest to lose.
func TestPostAlwaysWakesTheHub(t *testing.T) {
	pingPong := func(t *testing.T, opts ...hub.Option) {
		h, ran := serve(t, opts...), make(chan struct{})
		for range 2000 {
			wantErr(t, h.Post(func() { ran <- struct{}{} }), nil)
			select {
			case <-ran:
			case <-time.After(hangLimit):
				t.Fatal("the callback never ran")
			}
		}
	}
	testkit.Each(t, pingPong)
	t.Run("no poller", func(t *testing.T) { pingPong(t, hub.WithClock(hubtest.NewClock())) })
}

func TestAcceptedPostsRunInOrderDespiteShutdown(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		for range 20 {
			ran, accepted := 0, make(chan int)
			wantErr(t, hub.Run(func() error {
				h, first := hub.Current(), hub.NewWaiter()
				go func() {
					for n := 0; ; n++ {
						if err := h.Post(func() { wantEqual(t, "position", ran, n); ran++; first.Wake() }); err != nil {
							wantErr(t, err, hub.ErrClosed)
							wantErr(t, h.Do(func() error { return errBoom }), hub.ErrClosed)
							accepted <- n
							return
						}
						runtime.Gosched()
					}
				}()
				return first.Park("the first post", nil)
			}, opts...), nil)
			wantEqual(t, "callbacks run", ran, <-accepted)
		}
	})
}

func TestDoContextCancelsAndWaits(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		type key struct{}
		ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "value"))
		defer cancel()
		cleaned := false
		err := serve(t, opts...).DoContext(ctx, func() error {
			defer func() {
				_ = greenlet.Shield(func() error { return timeshim.Sleep(time.Millisecond) })
				cleaned = true
			}()
			wantEqual(t, "context value", greenlet.Context().Value(key{}), "value")
			cancel()
			return parkUntilCancelled()
		})
		wantErr(t, err, context.Canceled)
		wantEqual(t, "cleaned up", cleaned, true)
	})
}

func TestDoContextGivesUpOnStalledHub(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		h, stall := serve(t, opts...), make(chan struct{})
		wantErr(t, h.Post(func() { <-stall }), nil)
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
		defer cancel()
		wantErr(t, h.DoContext(ctx, func() error { t.Error("fn ran"); return nil }), context.DeadlineExceeded)
		close(stall)
		wantErr(t, h.Do(func() error { return errBoom }), errBoom)
	})
}

func TestGoexitEndsOnlyItsCaller(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		reports := 0
		wantErr(t, hub.Run(func() error {
			bystander := greenlet.Spawn(func() error { return timeshim.Sleep(time.Millisecond) })
			hub.Microtask(runtime.Goexit)
			wantErr(t, greenlet.Spawn(func() error {
				_ = greenlet.Yield()
				runtime.Goexit()
				return nil
			}).Join(), hub.ErrGoexit)
			return bystander.Join()
		}, with(opts, hub.WithErrorHandler(func(err error) { reports++; wantErr(t, err, hub.ErrGoexit) }))...), nil)
		wantEqual(t, "reports, of the one that was not joined", reports, 1)
	})
}

func TestLockOSThread(t *testing.T) {
	if !testkit.InChild(t) {
		return
	}
	run := func(baton hub.Baton, whileLocked func() error) error {
		runtime.LockOSThread() // Run's own caller may always be locked
		defer runtime.UnlockOSThread()
		body := func() error {
			runtime.LockOSThread()
			err := whileLocked()
			runtime.UnlockOSThread()
			return errors.Join(err, greenlet.Yield())
		}
		return hub.Run(func() error {
			return greenlet.JoinAll(greenlet.Spawn(body), greenlet.Spawn(body))
		}, hub.WithBaton(baton))
	}
	wantErr(t, run(hub.ChannelBaton, func() error { return timeshim.Sleep(time.Millisecond) }), nil)
	wantErr(t, run(hub.CoroutineBaton, func() error { return nil }), nil)
}
