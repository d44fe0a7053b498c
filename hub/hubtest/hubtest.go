// Package hubtest runs tests inside a hub, on real or virtual time.
//
//	func TestRetry(t *testing.T) {
//		clock := hubtest.NewClock()
//		hubtest.Run(t, func() {
//			if err := timeshim.Sleep(time.Hour); err != nil { // returns at once
//				t.Fatal(err)
//			}
//		}, hub.WithClock(clock))
//	}
package hubtest

import (
	"errors"
	"testing"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/engine"
)

// Run runs fn as the main greenlet of a new hub.
//
// A deadlock fails the test at once, as under [hub.WithStrictDeadlock], and
// t.Fatal or t.Skip in any greenlet ends it. A panic or an error that nobody
// takes fails it too, unless opts has a [hub.WithErrorHandler].
func Run(t testing.TB, fn func(), opts ...hub.Option) {
	t.Helper()
	defaults := []hub.Option{
		hub.WithStrictDeadlock(),
		engine.Option[hub.Option](func(c *engine.Config) {
			c.Core.ErrorHandler = failTest{t}
			c.Core.StopOnGoexit = true
		}),
	}
	main := func() error {
		fn()
		return nil
	}
	err := hub.Run(main, append(defaults, opts...)...)
	exited := errors.Is(err, hub.ErrGoexit) && !errors.Is(err, hub.ErrShutdownTimeout)
	switch {
	case err == nil:
	case exited && t.Failed():
		t.FailNow()
	case exited && t.Skipped():
		t.SkipNow()
	default:
		t.Fatalf("hubtest: %v", err)
	}
}

// failTest is the default error handler of Run.
type failTest struct{ t testing.TB }

func (h failTest) Handle(err error) { h.t.Errorf("hubtest: unhandled: %v", err) }

// Overdue leaves a failure to a Join that is under way, since reporting it would fail the test.
func (failTest) Overdue(release func(), joining bool) {
	if !joining {
		release()
	}
}
