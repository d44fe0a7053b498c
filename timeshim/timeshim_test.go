package timeshim_test

import (
	"fmt"
	"math"
	"runtime"
	"strings"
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

func TestSleepersWakeByDeadlineThenInOrder(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		start := timeshim.Now()
		var order []int
		var sleepers []*greenlet.Greenlet
		for i, d := range []time.Duration{time.Hour, time.Second, time.Hour, 0, -time.Hour} {
			sleepers = append(sleepers, greenlet.Spawn(func() error {
				err := timeshim.Sleep(d)
				want(t, "slept", timeshim.Since(start), max(d, 0))
				order = append(order, i)
				return err
			}))
		}
		wantErr(t, greenlet.JoinAll(sleepers...), nil)
		want(t, "order", fmt.Sprint(order), "[3 4 1 0 2]")
		want(t, "Now", timeshim.Now(), clock.Now())
		want(t, "Until", timeshim.Until(start), -time.Hour)
	})
}

func TestSleepIsNeverShort(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		time.Sleep(40 * time.Millisecond) // keeps the baton, so a cached clock would be stale
		for _, d := range []time.Duration{20 * time.Millisecond, 1, 200 * time.Microsecond, 1500 * time.Microsecond} {
			start := time.Now()
			wantErr(t, timeshim.Sleep(d), nil)
			if slept := time.Since(start); slept < d {
				t.Errorf("Sleep(%v) took %v", d, slept)
			}
		}
	})
}

func TestTimersAreArmedFromAFreshClock(t *testing.T) {
	testkit.RunVirtual(t, func(t *testing.T, clock *hubtest.Clock) {
		for name, waitASecond := range map[string]func(){
			"Sleep":  func() { wantErr(t, timeshim.Sleep(time.Second), nil) },
			"Timer":  func() { wantErr(t, waitOn(timeshim.NewTimer(time.Second))(), nil) },
			"Ticker": func() { wantErr(t, waitOn(timeshim.NewTicker(time.Second))(), nil) },
			"AfterFunc": func() {
				w := hub.NewWaiter()
				timeshim.AfterFunc(time.Second, func() { w.Wake() })
				wantErr(t, w.Park("AfterFunc", nil), nil)
			},
		} {
			clock.Advance(time.Minute)
			start := timeshim.Now()
			waitASecond()
			want(t, name, timeshim.Since(start), time.Second)
		}
	})
}

func TestLongestWaitsDoNotOverflow(t *testing.T) {
	everywhere(t, func(t *testing.T) {
		defer timeshim.AfterFunc(math.MaxInt64, func() { t.Error("fired") }).Stop()
		for _, wait := range []func() error{
			func() error { return timeshim.Sleep(math.MaxInt64) },
			waitOn(timeshim.NewTimer(math.MaxInt64)),
			waitOn(timeshim.NewTicker(math.MaxInt64)),
		} {
			wantErr(t, greenlet.Timeout(2*time.Millisecond, wait), greenlet.ErrTimeout)
		}
	})
}

func TestLoopsThatNeverWaitLetOthersRun(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		stopped := timeshim.NewTicker(time.Hour)
		stopped.Stop()
		for _, call := range []func() error{
			func() error { return timeshim.Sleep(0) },
			func() error { return waitOn(timeshim.NewTimer(0))() },
			waitOn(timeshim.NewTicker(1)),
			waitOn(stopped),
		} {
			fired := false
			timeshim.AfterFunc(time.Millisecond, func() { fired = true })
			for !fired {
				_ = call()
			}
		}
	})
}

func TestMisuseNamesItsCure(t *testing.T) {
	for text, misuse := range map[string]func(){
		"AfterFunc needs a function": func() { timeshim.AfterFunc(0, nil) },
		"positive period, not 0s":    func() { timeshim.NewTicker(0) },
		"positive period, not -1ns":  func() { timeshim.NewTicker(1).Reset(-1) },
		"use NewTimer":               func() { _, _ = timeshim.AfterFunc(0, func() {}).Wait() },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, text) {
					t.Errorf("got panic %q, want one with %q", got, text)
				}
			}()
			misuse()
		}()
	}
}

// While every processor is busy, only the runtime's monitor thread looks at Go's
// poller, and that thread dozes off whenever the whole process is idle.
func TestSleepEndsBesideBusyGoroutinesAfterAnIdleSpell(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	testkit.Run(t, func(t *testing.T) {
		wantErr(t, timeshim.Sleep(50*time.Millisecond), nil)
		var woke atomic.Bool
		var busy sync.WaitGroup
		busy.Go(func() {
			for start := time.Now(); !woke.Load(); runtime.Gosched() {
				if time.Since(start) > 5*time.Second {
					t.Error("the sleeper is starved")
					return
				}
			}
		})
		wantErr(t, timeshim.Sleep(time.Millisecond), nil)
		woke.Store(true)
		busy.Wait()
	})
}
