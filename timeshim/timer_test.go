package timeshim_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/timeshim"
)

func TestTimerDeliversOnce(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		start, timer := timeshim.Now(), timeshim.NewTimer(time.Minute)
		wantErr(t, greenlet.Timeout(time.Second, waitOn(timer)), greenlet.ErrTimeout)
		second := greenlet.Spawn(waitOn(timer))
		wantDue(t, timer, start, time.Minute)
		wantErr(t, second.Join(), timeshim.ErrStopped)
		want(t, "Stop after delivery", timer.Stop(), false)

		want(t, "Reset after delivery", timer.Reset(time.Minute), false)
		clock.Advance(time.Hour)
		wantDue(t, timer, start, 2*time.Minute)
	})
}

func TestStopAndResetLeaveNoStaleTime(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		start, timer := timeshim.Now(), timeshim.NewTimer(time.Second)
		clock.Advance(time.Minute)
		want(t, "Reset of an overdue timer", timer.Reset(time.Minute), true)
		timeshim.AfterFunc(time.Second, func() { timer.Reset(time.Hour) })
		wantDue(t, timer, start, time.Minute+time.Second+time.Hour)

		timer.Reset(0)
		greenlet.Spawn(func() error { want(t, "Stop of an overdue timer", timer.Stop(), true); return nil })
		wantErr(t, waitOn(timer)(), timeshim.ErrStopped)
	})
}

func TestWaitFollowsStopAndResetFromOutside(t *testing.T) {
	fromOutside(t, func(t *testing.T, soon func(func())) {
		timer, ticker := timeshim.NewTimer(time.Hour), timeshim.NewTicker(time.Hour)
		soon(func() { want(t, "Reset", timer.Reset(time.Millisecond), true) })
		wantErr(t, waitOn(timer)(), nil)
		timer.Reset(time.Hour)
		soon(func() { want(t, "Stop", timer.Stop(), true) })
		wantErr(t, waitOn(timer)(), timeshim.ErrStopped)

		soon(func() { ticker.Reset(time.Millisecond) })
		wantErr(t, waitOn(ticker)(), nil)
		ticker.Reset(time.Hour)
		soon(ticker.Stop)
		wantErr(t, waitOn(ticker)(), timeshim.ErrStopped)
	})
}

func TestAfterFuncRunsAsAGreenlet(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		var runs []time.Duration
		timer := timeshim.AfterFunc(time.Second, func() {
			runs = append(runs, clock.Elapsed())
			wantErr(t, timeshim.Sleep(time.Second), nil)
		})
		want(t, "Reset while armed", timer.Reset(time.Minute), true)
		wantErr(t, timeshim.Sleep(time.Hour), nil)
		want(t, "Stop after firing", timer.Stop(), false)
		want(t, "Reset after firing", timer.Reset(time.Minute), false)
		wantErr(t, timeshim.Sleep(time.Hour), nil)
		timer.Reset(time.Minute)
		want(t, "Stop while armed", timer.Stop(), true)
		wantErr(t, timeshim.Sleep(time.Hour), nil)
		want(t, "runs", fmt.Sprint(runs), "[1m0s 1h1m0s]")
	})
}

func TestAfterFuncStopAndResetFromOutside(t *testing.T) {
	fromOutside(t, func(t *testing.T, soon func(func())) {
		home, w := hub.Current(), hub.NewWaiter()
		timer := timeshim.AfterFunc(time.Hour, func() {
			want(t, "fn runs where the timer was made", hub.Current() == home, true)
			w.Wake()
		})
		soon(func() {
			want(t, "Stop", timer.Stop(), true)
			want(t, "Reset after Stop", timer.Reset(time.Millisecond), false)
		})
		wantErr(t, w.Park("AfterFunc", nil), nil)
	})
}

func TestAfterFuncRunsOnceForEachArmingNotTakenBack(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var owed atomic.Int64
		timer := timeshim.AfterFunc(time.Hour, func() { owed.Add(-1) })
		timer.Stop()
		_, err := hub.Offload(func(context.Context) (struct{}, error) {
			var racers sync.WaitGroup
			for seed := range uint64(3) {
				racers.Go(func() {
					rng := rand.New(rand.NewPCG(seed, 0))
					for range 500 {
						if !timer.Reset(time.Duration(rng.IntN(5000))) {
							owed.Add(1)
						}
						runtime.Gosched()
						if rng.IntN(2) == 0 && timer.Stop() {
							owed.Add(-1)
						}
					}
				})
			}
			racers.Wait()
			return struct{}{}, nil
		})
		wantErr(t, errors.Join(err, timeshim.Sleep(time.Millisecond)), nil)
		want(t, "runs owed", owed.Load(), 0)
	})
}

func TestAfterFuncEndsWithItsHub(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var timer *timeshim.Timer
		hubtest.Run(t, func() {
			timer = timeshim.AfterFunc(2*time.Hour, func() { t.Error("fired after the shutdown") })
			greenlet.Current().Link(func(*greenlet.Greenlet) {
				wantErr(t, greenlet.Shield(func() error { return timeshim.Sleep(time.Hour) }), nil)
			})
		}, append(opts, hub.WithClock(hubtest.NewClock()))...)
		want(t, "Reset", timer.Reset(0), false)
		want(t, "Stop", timer.Stop(), false)
	})
}
