package greenlet_test

import (
	"context"
	"errors"
	"fmt"
	"net"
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

var errDiskFull = errors.New("disk full")

func failDiskFull() error { return errDiskFull }
func sleepAnHour() error  { return timeshim.Sleep(time.Hour) }

// withReports runs main on a fake clock, and gives it the errors reported so far.
func withReports(t *testing.T, main func(t *testing.T, reported *[]error), atEnd func(t *testing.T, reported []error)) {
	t.Helper()
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		var reported []error
		hubtest.Run(t, func() { main(t, &reported) }, append(opts, hub.WithClock(hubtest.NewClock()),
			hub.WithErrorHandler(func(err error) { reported = append(reported, err) }))...)
		atEnd(t, reported)
	})
}

func reportsOf(want error, n int) func(*testing.T, []error) {
	return func(t *testing.T, reported []error) {
		t.Helper()
		if len(reported) != n || n > 0 && !errors.Is(reported[0], want) {
			t.Errorf("reported %v; want %d of %v", reported, n, want)
		}
	}
}

func TestUntakenFailureIsReportedWhenItsWaiterEnds(t *testing.T) {
	for name, wait := range map[string]func() error{
		"Wait":        func() error { return greenlet.Spawn(failDiskFull).Wait() },
		"WaitAny":     func() error { _, err := greenlet.WaitAny(greenlet.Spawn(failDiskFull)); return err },
		"Future.Wait": func() error { return greenlet.Async(func() (int, error) { return 0, errDiskFull }).Wait() },
	} {
		t.Run(name, func(t *testing.T) {
			withReports(t, func(t *testing.T, reported *[]error) {
				greenlet.Spawn(func() error { return errors.Join(wait(), timeshim.Sleep(time.Minute)) })
				_ = timeshim.Sleep(time.Second)
				reportsOf(nil, 0)(t, *reported)
				_ = timeshim.Sleep(time.Minute)
				reportsOf(errDiskFull, 1)(t, *reported)
			}, reportsOf(errDiskFull, 1))
		})
	}
}

func TestForgottenFutureIsReportedWhileTheHubRuns(t *testing.T) {
	var reported syncshim.Result[error]
	testkit.Run(t, func(t *testing.T) {
		reported = syncshim.Result[error]{}
		greenlet.Async(func() (int, error) { return 0, errDiskFull })
		for range 1000 {
			_ = timeshim.Sleep(time.Millisecond)
			if reported.IsSet() {
				break
			}
			runtime.GC()
		}
		var got error
		_ = greenlet.Timeout(0, func() (err error) { got, err = reported.Get(); return err })
		if !errors.Is(got, errDiskFull) {
			t.Errorf("reported %v", got)
		}
	}, hub.WithErrorHandler(func(err error) { reported.Set(err) }), hub.WithStallThreshold(0))
}

func TestLongLivedGroupDoesNotSitOnAFailure(t *testing.T) {
	withReports(t, func(t *testing.T, reported *[]error) {
		var group greenlet.Group
		group.Spawn(sleepAnHour)
		group.Spawn(failDiskFull)
		supervisor := greenlet.Spawn(group.Join)
		_ = timeshim.Sleep(300 * time.Millisecond)
		reportsOf(errDiskFull, 1)(t, *reported)
		if err := supervisor.Join(); !errors.Is(err, errDiskFull) {
			t.Errorf("Join = %v, though a member failed", err)
		}
	}, reportsOf(errDiskFull, 1))
}

func TestAnotherGreenletsKillIsAFailure(t *testing.T) {
	withReports(t, func(t *testing.T, _ *[]error) {
		dependency := greenlet.Spawn(sleepAnHour)
		dependency.Kill()
		job := func() error { return fmt.Errorf("job not done: %w", dependency.Join()) }
		if greenlet.Scope(func(g *greenlet.Group) error { g.Spawn(job); return nil }) == nil {
			t.Error("Scope returned nil")
		}
		if greenlet.JoinAll(greenlet.Spawn(job)) == nil {
			t.Error("JoinAll returned nil")
		}
		greenlet.Spawn(job)
		_ = greenlet.Yield()
	}, reportsOf(hub.ErrKilled, 1))
}

func TestOwnContextIsAFailureOnlyWithACause(t *testing.T) {
	withReports(t, func(t *testing.T, _ *[]error) {
		for _, cause := range []error{nil, errDiskFull} {
			ctx, cancel := context.WithCancelCause(t.Context())
			greenlet.Spawn(func() error { return fmt.Errorf("waiting: %w", greenlet.WithContext(ctx, sleepAnHour)) })
			_ = greenlet.Yield()
			cancel(cause)
			_ = timeshim.Sleep(time.Second)
		}
	}, reportsOf(errDiskFull, 1))
}

func TestOnReadyIsACallback(t *testing.T) {
	withReports(t, func(t *testing.T, _ *[]error) {
		var event syncshim.Event
		g := greenlet.Spawn(func() error { event.Set(); return nil })
		refusals := 0
		for _, w := range []greenlet.Waitable{g, &event} {
			w.OnReady(func() { panic(errDiskFull) })
			w.OnReady(func() {
				if errors.Is(sleepAnHour(), hub.ErrCannotBlock) {
					refusals++
				}
			})
		}
		if err := g.Join(); err != nil || refusals != 2 {
			t.Errorf("Join = %v, and %d of 2 sleeps were refused", err, refusals)
		}
	}, reportsOf(errDiskFull, 2))
}

func TestAKillDoesNotHideAFailureThatIsPassedOn(t *testing.T) {
	withReports(t, func(t *testing.T, _ *[]error) {
		greenlet.Spawn(func() error {
			parent := greenlet.Current()
			child := greenlet.Spawn(func() error { return fmt.Errorf("saving: %w", net.ErrClosed) })
			greenlet.Spawn(func() error { parent.Kill(); return nil })
			return child.Join()
		})
		_ = greenlet.WaitIdle()
	}, reportsOf(net.ErrClosed, 1))
}

func TestCleanUpUnderAnEndedContextMakesNoFailure(t *testing.T) {
	withReports(t, func(t *testing.T, _ *[]error) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		greenlet.Spawn(func() error {
			defer greenlet.WithContext(ctx, nothing)
			defer greenlet.WithContext(ctx, sleepAnHour)
			return greenlet.WithContext(ctx, sleepAnHour)
		})
		_ = greenlet.WaitIdle()
	}, reportsOf(nil, 0))
}

func TestOnReadyLeavesTheSettersWaiterAlone(t *testing.T) {
	withReports(t, func(t *testing.T, _ *[]error) {
		var event syncshim.Event
		w := hub.NewWaiter()
		event.OnReady(func() { _ = sleepAnHour(); w.Wake() })
		event.Set()
		wantErr(t, w.Park("the event", nil), nil)
	}, reportsOf(nil, 0))
}
