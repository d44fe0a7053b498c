package greenlet_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

type key struct{}

// stallUntilDone keeps the baton until the caller's Context is done.
func stallUntilDone() error {
	ctx := greenlet.Context()
	<-ctx.Done()
	return ctx.Err()
}

func TestWithContextCancelsBlockingCalls(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		time.AfterFunc(time.Millisecond, func() { cancel(errBoom) })
		wantErr(t, greenlet.WithContext(ctx, parkForever), greenlet.ErrKilled, context.Canceled, errBoom)
		wantErr(t, greenlet.WithContext(ctx, greenlet.Yield), greenlet.ErrKilled)
		wantErr(t, greenlet.WithContext(ctx, nothing), nil)
		wantErr(t, greenlet.WithContext(ctx, func() error { return greenlet.Shield(sleeper(time.Millisecond)) }), nil)

		ctx, stop := context.WithTimeoutCause(t.Context(), time.Millisecond, errBoom)
		defer stop()
		err := greenlet.WithContext(ctx, parkForever)
		wantErr(t, err, greenlet.ErrTimeout, context.DeadlineExceeded, errBoom)
		want(t, "a deadline is a kill", errors.Is(err, greenlet.ErrKilled), false)
		wantErr(t, greenlet.Cancelled(), nil)
	})
}

func TestWithContextOnVirtualTime(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		ctx, cancel := context.WithCancel(t.Context())
		timeshim.AfterFunc(time.Second, cancel)
		wantErr(t, greenlet.WithContext(ctx, sleeper(time.Hour)), context.Canceled)
		want(t, "elapsed", clock.Elapsed(), time.Second)

		// Neither an idle hub, which is no deadlock, nor a stalled one misses the news.
		for _, wait := range []func() error{parkForever, stallUntilDone} {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(5*time.Millisecond, cancel)
			wantErr(t, greenlet.WithContext(ctx, wait), context.Canceled)
		}
	})
}

func TestVirtualClockNeverJumpsPastTheEndOfAContext(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		var all greenlet.Group
		for i := range 200 {
			ctx, cancel := context.WithCancel(t.Context())
			due := time.Duration(i+1) * time.Second
			timeshim.AfterFunc(due, cancel)
			// One greenlet watches a context that ends only when the other's has been noticed.
			var inner syncshim.Queue[context.Context]
			all.Spawn(func() error {
				ctx, err := inner.Get()
				wantErr(t, err, nil)
				wantErr(t, greenlet.WithContext(ctx, sleepAnHour), context.Canceled)
				want(t, "the end was noticed at", clock.Elapsed(), due)
				return nil
			})
			all.Spawn(func() error {
				return greenlet.WithContext(ctx, func() error {
					wantErr(t, inner.Put(greenlet.Context()), nil)
					return greenlet.Shield(sleepAnHour)
				})
			})
		}
		wantErr(t, all.Join(), nil)
	})
}

func TestBusyHubOnAVirtualClockNoticesAContext(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		ctx, cancel := context.WithCancel(t.Context())
		ended := false
		greenlet.Spawn(func() error {
			defer func() { ended = true }()
			return greenlet.WithContext(ctx, sleepAnHour)
		})
		wantErr(t, greenlet.WaitIdle(), nil)
		cancel()
		for !ended {
			wantErr(t, greenlet.Yield(), nil)
		}
	})
}

func TestContextEndsOnAStalledHub(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		wantErr(t, greenlet.Timeout(time.Millisecond, func() error {
			return greenlet.Timeout(time.Hour, stallUntilDone)
		}), context.DeadlineExceeded, greenlet.ErrTimeout)

		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		wantErr(t, greenlet.WithContext(ctx, stallUntilDone), context.DeadlineExceeded)
	})
	testkit.Run(t, func(t *testing.T) {
		g := greenlet.Spawn(func() error {
			time.AfterFunc(time.Millisecond, greenlet.Current().Kill)
			return stallUntilDone()
		})
		wantErr(t, g.Join(), context.Canceled, greenlet.ErrKilled)
	})
}

func TestContextTellsErrAndCause(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		root := greenlet.Context()
		_ = greenlet.Timeout(time.Hour, func() error {
			child, cancel := context.WithCancel(greenlet.Context())
			defer cancel()
			_, hasDeadline := child.Deadline()
			want(t, "a virtual deadline is shown", hasDeadline, false)
			wantErr(t, parkForever(), greenlet.ErrTimeout)
			want(t, "Err", child.Err(), context.DeadlineExceeded)
			want(t, "Cause", context.Cause(child), greenlet.ErrTimeout)
			return nil
		})
		wantErr(t, root.Err(), nil)

		_ = greenlet.Shield(func() error {
			shielded := greenlet.Context()
			greenlet.Current().KillCause(greenlet.ErrTimeout)
			want(t, "Err after a kill", root.Err(), context.Canceled)
			wantErr(t, context.Cause(root), greenlet.ErrKilled, greenlet.ErrTimeout)
			wantErr(t, shielded.Err(), nil)
			return nil
		})
		wantErr(t, greenlet.Timeout(time.Hour, func() error { return context.Cause(greenlet.Context()) }), greenlet.ErrKilled)
	})
}

func TestContextEndsWithItsScope(t *testing.T) {
	want(t, "Context in no scope", greenlet.Context(), context.Background())
	var ctx context.Context
	keep := func() error { ctx = greenlet.Context(); return ctx.Err() }
	everywhere(t, func(t *testing.T) {
		wantErr(t, greenlet.Timeout(time.Hour, keep), nil)
		wantErr(t, ctx.Err(), context.Canceled)
	})
	testkit.Run(t, func(t *testing.T) {
		wantErr(t, greenlet.Spawn(keep).Join(), nil)
		wantErr(t, ctx.Err(), context.Canceled)
	})
}

func TestContextCarriesValuesAndTheEarliestDeadline(t *testing.T) {
	deadline := time.Now().Add(time.Hour)
	ctx, cancel := context.WithDeadline(context.WithValue(t.Context(), key{}, "value"), deadline)
	defer cancel()
	inherits := func(t *testing.T) {
		got, _ := greenlet.Context().Deadline()
		want(t, "Deadline", got, deadline)
		want(t, "Value", greenlet.Context().Value(key{}), "value")
	}
	everywhere(t, func(t *testing.T) {
		_ = greenlet.WithContext(ctx, func() error {
			_ = greenlet.Timeout(2*time.Hour, func() error { inherits(t); return nil })
			_ = greenlet.Timeout(time.Minute, func() error {
				got, ok := greenlet.Context().Deadline()
				want(t, "the nearer deadline applies", ok && time.Until(got) <= time.Minute, true)
				return nil
			})
			return greenlet.Shield(func() error {
				_, ok := greenlet.Context().Deadline()
				want(t, "a deadline passes a shield", ok, false)
				want(t, "Value behind a shield", greenlet.Context().Value(key{}), "value")
				return nil
			})
		})
	})
	testkit.Run(t, func(t *testing.T) {
		wantErr(t, hub.Current().DoContext(ctx, func() error { inherits(t); return nil }), nil)
	})
}

func TestSpawnedGreenletKeepsOnlyTheValuesOfItsParentsContext(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		inherits := func() error {
			ctx := greenlet.Context()
			_, hasDeadline := ctx.Deadline()
			want(t, "Value", ctx.Value(key{}), "span")
			want(t, "a deadline is inherited", hasDeadline, false)
			return ctx.Err()
		}
		parent, cancel := context.WithTimeout(context.WithValue(t.Context(), key{}, "span"), time.Hour)
		var child *greenlet.Greenlet
		_ = greenlet.WithContext(parent, func() error {
			_, err := greenlet.Map(greenlet.NewPool(1), []int{1, 2}, func(int) (int, error) { return 0, inherits() })
			wantErr(t, err, nil)
			child = greenlet.Spawn(func() error {
				wantErr(t, greenlet.Spawn(inherits).Join(), nil)
				wantErr(t, greenlet.Shield(inherits), nil)
				return greenlet.WithContext(t.Context(), func() error {
					want(t, "Value under a context of its own", greenlet.Context().Value(key{}), nil)
					return nil
				})
			})
			return nil
		})
		cancel() // before the child has started
		wantErr(t, child.Join(), nil)
	})
}

func TestContextIsDoneByTheTimeACallFails(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		for range 300 {
			outer, cancel := context.WithCancelCause(t.Context())
			var ctx context.Context
			_ = greenlet.WithContext(outer, func() error {
				ctx = greenlet.Context()
				go cancel(errBoom)
				for greenlet.Cancelled() == nil {
					runtime.Gosched()
				}
				wantErr(t, ctx.Err(), context.Canceled)
				return nil
			})
			wantErr(t, context.Cause(ctx), errBoom)
		}
	})
}

// The timeout wakes nobody itself, since its own greenlet is behind a shield.
func TestWaitIdleFindsAContextThatADueTimeoutEnds(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		var watcher *greenlet.Greenlet
		greenlet.Spawn(func() error {
			return greenlet.Timeout(time.Second, func() error {
				ctx := greenlet.Context()
				watcher = greenlet.Spawn(func() error {
					wantErr(t, greenlet.WithContext(ctx, sleepAnHour), greenlet.ErrTimeout)
					return nil
				})
				return greenlet.Shield(watcher.Join)
			})
		})
		wantErr(t, greenlet.WaitIdle(), nil)
		clock.Advance(time.Second)
		wantErr(t, greenlet.WaitIdle(), nil)
		want(t, "the watcher has ended", watcher.Dead(), true)
	})
}
