//go:build linux

package patched

import (
	"context"
	"errors"
	"net/http"
	"os/exec"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/timeshim"
)

const year = 365 * 24 * time.Hour

// nativeTimers has each way to call ring after d with packages time and context.
var nativeTimers = map[string]func(d time.Duration, ring func()){
	"Sleep": func(d time.Duration, ring func()) {
		time.Sleep(d)
		ring()
	},
	"After": func(d time.Duration, ring func()) {
		<-time.After(d)
		ring()
	},
	"Reset": func(d time.Duration, ring func()) {
		timer := time.NewTimer(year)
		timer.Reset(d)
		<-timer.C
		ring()
	},
	"Ticker": func(d time.Duration, ring func()) {
		ticker := time.NewTicker(d / 4)
		defer ticker.Stop()
		for range 4 {
			<-ticker.C
		}
		ring()
	},
	"AfterFunc": func(d time.Duration, ring func()) { time.AfterFunc(d, ring) },
	"WithTimeout": func(d time.Duration, ring func()) {
		ctx, cancel := context.WithTimeout(context.Background(), d)
		defer cancel()
		<-ctx.Done()
		ring()
	},
	"context.AfterFunc": func(d time.Duration, ring func()) {
		ctx, cancel := context.WithTimeout(context.Background(), d)
		context.AfterFunc(ctx, func() {
			cancel()
			ring()
		})
	},
}

// virtually is green on a virtual clock.
func virtually(t *testing.T, body func(*hubtest.Clock)) {
	t.Helper()
	clock := hubtest.NewClock()
	green(t, func() { body(clock) }, hub.WithClock(clock))
}

// await waits for a value or the caller's timeout.
func await[T any](c <-chan T) error {
	select {
	case <-c:
		return nil
	case <-greenlet.Context().Done():
		return greenlet.Cancelled()
	}
}

func awaitForever() error { return await[int](nil) }

// background is a library with a ticker and a loop of timers, which run until the result is called.
func background(period time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for ctx.Err() == nil {
			select {
			case <-ticker.C:
			case <-ctx.Done():
			}
		}
	}()
	go func() {
		for ctx.Err() == nil {
			select {
			case <-time.After(period):
			case <-ctx.Done():
			}
		}
	}()
	return cancel
}

func TestShorterNativeTimerPrecedesAVirtualTimeout(t *testing.T) {
	for name, start := range nativeTimers {
		t.Run(name, func(t *testing.T) {
			virtually(t, func(*hubtest.Clock) {
				// The short ones often fire in real time, just as the hub looks at them.
				durations := []time.Duration{59 * time.Minute}
				for i := range 200 {
					durations = append(durations, time.Duration(i+1)*100*time.Nanosecond)
				}
				for _, d := range durations {
					rung := make(chan bool, 1)
					ring := func() { rung <- true }
					own := func() error { start(d, ring); return await(rung) }
					library := func() error { go start(d, ring); return await(rung) }
					matches(t, greenlet.Timeout(time.Hour, own), nil)
					matches(t, greenlet.Timeout(time.Hour, library), nil)
				}
			})
		})
	}
}

func TestNativeTimersAddUpToAVirtualTimeout(t *testing.T) {
	virtually(t, func(clock *hubtest.Clock) {
		waits := 0
		err := greenlet.Timeout(time.Hour, func() error {
			for await(time.After(7*time.Minute)) == nil {
				waits++
				equal(t, "the clock", clock.Elapsed(), time.Duration(waits)*7*time.Minute)
			}
			return greenlet.Cancelled()
		})
		matches(t, err, hub.ErrTimeout)
		equal(t, "waits that ended", waits, 8)
		equal(t, "the clock", clock.Elapsed(), time.Hour)
	})
}

func TestNativeTimersInterleaveWithVirtualSleeps(t *testing.T) {
	virtually(t, func(clock *hubtest.Clock) {
		heartbeat := greenlet.Spawn(func() error {
			for timeshim.Sleep(time.Minute) == nil {
			}
			return nil
		})
		defer heartbeat.Kill()
		matches(t, greenlet.Timeout(time.Hour, func() error {
			timer := time.NewTimer(40 * time.Minute)
			return errors.Join(timeshim.Sleep(30*time.Minute), await(timer.C), await(time.After(10*time.Minute)))
		}), nil)
		equal(t, "the clock", clock.Elapsed(), 50*time.Minute)
	})
}

func TestTimerThatWasStoppedOrPutOffDoesNotFireEarly(t *testing.T) {
	virtually(t, func(*hubtest.Clock) {
		fail := func() { t.Error("the timer fired") }
		stopped, inside, outside := time.AfterFunc(time.Minute, fail), time.AfterFunc(time.Minute, fail), time.AfterFunc(time.Minute, fail)
		stopped.Stop()
		inside.Reset(year)
		done := make(chan bool)
		monkey.Go(func() { done <- outside.Reset(year) })
		<-done
		matches(t, greenlet.Timeout(time.Hour, awaitForever), hub.ErrTimeout)
		equal(t, "both are pending", inside.Stop() && outside.Stop(), true)
	})
}

func TestVirtualSleepPassesNativeTimersBy(t *testing.T) {
	virtually(t, func(clock *hubtest.Clock) {
		defer background(time.Second)()
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
		defer cancel()
		check(timeshim.Sleep(year))
		matches(t, greenlet.Timeout(time.Minute, awaitForever), hub.ErrTimeout)
		matches(t, ctx.Err(), nil)
		check(greenlet.Timeout(100*year, func() error { return timeshim.Sleep(99 * year) }))
		equal(t, "the clock", clock.Elapsed(), 100*year+time.Minute)
	})
}

func TestVirtualTimeoutIsNotHeldByAnIdleConnection(t *testing.T) {
	needPatch(t)
	o := newOrigin(t, "plain")
	o.transport.IdleConnTimeout = 90 * time.Second
	virtually(t, func(*hubtest.Clock) {
		for range 100 {
			o.get(t)
			matches(t, greenlet.Timeout(time.Hour, awaitForever), hub.ErrTimeout)
		}
	})
	equal(t, "connections", o.accepted.Load(), 1)
}

func TestVirtualTimeoutDoesNotHurryTheLimitOfSomethingReal(t *testing.T) {
	needPatch(t)
	o := newOrigin(t, "plain")
	slowly := func(delay time.Duration, client *http.Client, request *http.Request) error {
		monkey.Go(func() {
			<-o.held
			time.Sleep(delay)
			o.release <- struct{}{}
		})
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	request := must(http.NewRequest(http.MethodGet, o.URL+"/hold", nil))
	for name, call := range map[string]func(context.Context) error{
		"Client.Timeout": func(context.Context) error {
			return slowly(1200*time.Millisecond, &http.Client{Transport: o.transport, Timeout: time.Minute}, request)
		},
		"a request's context": func(ctx context.Context) error { return slowly(moment, o.client, request.WithContext(ctx)) },
		"a command's context": func(ctx context.Context) error { return exec.CommandContext(ctx, "true").Run() },
	} {
		t.Run(name, func(t *testing.T) {
			virtually(t, func(*hubtest.Clock) {
				ctx, cancel := context.WithTimeout(context.Background(), 30*time.Minute)
				defer cancel()
				matches(t, greenlet.Timeout(time.Hour, func() error { return call(ctx) }), nil)
			})
		})
	}
}
