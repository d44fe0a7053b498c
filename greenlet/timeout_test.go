package greenlet_test

import (
	"context"
	"errors"
	"math"
	"net"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestTimeout(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		caller, start := greenlet.Current(), time.Now()
		err := greenlet.Timeout(5*time.Millisecond, func() error {
			want(t, "who runs fn", greenlet.Current(), caller)
			return timeshim.Sleep(math.MaxInt64)
		})
		want(t, "the full time passed", time.Since(start) >= 5*time.Millisecond, true)
		wantErr(t, err, greenlet.ErrTimeout, context.DeadlineExceeded)
		netErr, ok := errors.AsType[net.Error](err)
		want(t, "a net.Error timeout", ok && netErr.Timeout(), true)

		wantErr(t, greenlet.Timeout(-time.Second, parkForever), greenlet.ErrTimeout)
		wantErr(t, greenlet.Timeout(0, func() error { _ = parkForever(); return nil }), nil)
		wantErr(t, greenlet.Timeout(math.MaxInt64, sleeper(time.Millisecond)), nil)
		wantErr(t, greenlet.Cancelled(), nil)
	})
}

func TestMoveOnAfter(t *testing.T) {
	then := func(outcome func(timeout error) error) func() error {
		return func() error { return outcome(parkForever()) }
	}
	cases := map[string]struct {
		d       time.Duration
		fn      func() error
		expired bool
		err     error
	}{
		"in time":         {time.Hour, nothing, false, nil},
		"fails in time":   {time.Hour, func() error { return errBoom }, false, errBoom},
		"inner timeout":   {time.Hour, func() error { return greenlet.Timeout(0, parkForever) }, false, greenlet.ErrTimeout},
		"never blocks":    {0, nothing, false, nil},
		"expires":         {0, parkForever, true, nil},
		"wrapped":         {0, then(func(err error) error { return &net.OpError{Op: "read", Err: err} }), true, nil},
		"swallowed":       {0, then(func(error) error { return nil }), true, nil},
		"through Context": {0, then(func(error) error { return greenlet.Context().Err() }), true, nil},
		"other failure":   {0, then(func(error) error { return errBoom }), true, errBoom},
		"joined failure":  {0, then(func(err error) error { return errors.Join(err, errBoom) }), true, errBoom},
	}
	everywhere(t, func(t *testing.T) {
		for name, c := range cases {
			if expired, err := greenlet.MoveOnAfter(c.d, c.fn); expired != c.expired || !errors.Is(err, c.err) {
				t.Errorf("%s: got %v, %v; want %v, %v", name, expired, err, c.expired, c.err)
			}
		}
	})
}

func TestOuterScopeOwnsItsExpiry(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		expired, err := greenlet.MoveOnAfter(10*time.Millisecond, func() error {
			for range 5 {
				expired, err := greenlet.MoveOnAfter(time.Hour, func() error {
					defer func() { _ = recover() }()
					return parkForever()
				})
				want(t, "inner expired", expired, false)
				wantErr(t, err, greenlet.ErrTimeout)
			}
			return timeshim.Sleep(time.Hour)
		})
		want(t, "outer expired", expired, true)
		wantErr(t, err, nil)
		wantErr(t, timeshim.Sleep(time.Millisecond), nil)
	})
}

func TestOutermostCancellationWins(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		expired, err := greenlet.MoveOnAfter(time.Second, func() error {
			expired, err := greenlet.MoveOnAfter(time.Second, parkForever)
			want(t, "inner expired in a tie", expired, false)
			return err
		})
		want(t, "outer expired in a tie", expired, true)
		wantErr(t, err, nil)

		expired, err = greenlet.MoveOnAfter(time.Second, func() error {
			wantErr(t, parkForever(), greenlet.ErrTimeout)
			greenlet.Current().KillCause(context.DeadlineExceeded)
			return parkForever()
		})
		want(t, "expired under a kill", expired, false)
		wantErr(t, err, greenlet.ErrKilled)
	})
}

func TestNothingFiresAfterAScopeIsLeft(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		wantErr(t, greenlet.Timeout(time.Minute, sleeper(time.Second)), nil)
		wantPanic(t, "boom", func() { _ = greenlet.Timeout(time.Minute, explode) })
		wantErr(t, greenlet.Timeout(time.Second, sleeper(time.Minute)), greenlet.ErrTimeout)
		wantErr(t, timeshim.Sleep(time.Hour), nil)
		want(t, "elapsed", clock.Elapsed(), time.Hour+2*time.Second)
	})
}

func TestTimeoutReadsTheClockAfresh(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		time.Sleep(40 * time.Millisecond) // keeps the baton, as computing does
		start := time.Now()
		wantErr(t, greenlet.Timeout(20*time.Millisecond, parkForever), greenlet.ErrTimeout)
		want(t, "the full time passed", time.Since(start) >= 20*time.Millisecond, true)
	})
}

func TestTimeoutEndsBusyLoops(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		for _, poll := range []func() error{greenlet.Cancelled, greenlet.Yield} {
			wantErr(t, greenlet.Timeout(2*time.Millisecond, func() (err error) {
				for err == nil {
					err = poll()
				}
				return err
			}), greenlet.ErrTimeout)
		}
	})
}

func TestShieldHidesOnlyOuterCancellation(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		wantErr(t, greenlet.Shield(sleeper(time.Millisecond)), nil)
		wantErr(t, greenlet.Timeout(time.Millisecond, func() error {
			wantErr(t, greenlet.Shield(func() error {
				wantErr(t, timeshim.Sleep(5*time.Millisecond), nil)
				wantErr(t, greenlet.Cancelled(), nil)
				wantErr(t, greenlet.Timeout(0, parkForever), greenlet.ErrTimeout)
				return greenlet.Yield()
			}), nil)
			wantErr(t, greenlet.ShieldFor(time.Hour, sleeper(time.Millisecond)), nil)
			return parkForever()
		}), greenlet.ErrTimeout)
	})
}

func TestShieldForBoundsCleanUpAfterAKill(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		g := greenlet.Spawn(func() error {
			wantErr(t, greenlet.ShieldFor(time.Minute, parkForever), greenlet.ErrTimeout)
			return parkForever()
		})
		timeshim.AfterFunc(time.Second, g.Kill)
		wantErr(t, g.Join(), greenlet.ErrKilled)
		want(t, "elapsed", clock.Elapsed(), time.Minute)
	})
}

func TestChildrenDoNotInheritATimeout(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, _ *hubtest.Clock) {
		var child *greenlet.Greenlet
		wantErr(t, greenlet.Timeout(time.Second, func() error {
			child = greenlet.Spawn(sleeper(time.Hour))
			return child.Join()
		}), greenlet.ErrTimeout)
		wantErr(t, child.Join(), nil)
	})
}
