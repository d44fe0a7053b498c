package greenlet

import (
	"context"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Timeout calls fn and returns its error. Once d has passed, fn's blocking
// calls fail with [ErrTimeout]; fn is never interrupted in any other way, so a
// nil from it stands. If d is not positive, the time is up when the hub next
// polls. An error that tells of [Context]'s deadline is made to match ErrTimeout.
// Timeouts nest, and work on plain goroutines too.
func Timeout(d time.Duration, fn func() error) error {
	checkFunc("Timeout", fn != nil)
	_, err := core.Timeout(d, false, fn)
	return err
}

// MoveOnAfter is [Timeout] for a deadline that is no failure. expired reports
// that this deadline, and not an outer one or a kill, made a call of fn's fail; the
// timeout error is then dropped, unless it is joined with another failure. Calls
// that succeed, however late, do not count.
func MoveOnAfter(d time.Duration, fn func() error) (expired bool, err error) {
	checkFunc("MoveOnAfter", fn != nil)
	expired, err = core.Timeout(d, false, fn)
	if expired && fault.IsTimeout(err) {
		err = nil
	}
	return expired, err
}

// Shield calls fn out of reach of the caller's kills and timeouts, for clean-up
// that must block. They apply again once fn returns. A shutdown is such a kill: it
// leaves the caller's descendants alone while fn runs, for up to the grace period.
func Shield(fn func() error) error {
	checkFunc("Shield", fn != nil)
	return core.CleanUp(fn)
}

// ShieldFor is [Shield] with a [Timeout] of its own, so that clean-up ends.
func ShieldFor(d time.Duration, fn func() error) error {
	checkFunc("ShieldFor", fn != nil)
	return Shield(func() error { return Timeout(d, fn) })
}

// WithContext calls fn and returns its error. Once ctx is done, fn's blocking
// calls fail with an error that matches ctx's error and cause, and also
// [ErrTimeout] for a deadline or [ErrKilled] otherwise. While fn runs under a
// context that can end, the hub is not deadlocked.
func WithContext(ctx context.Context, fn func() error) error {
	if ctx == nil {
		panic("greenlet: WithContext needs a context, not nil; use context.Background")
	}
	checkFunc("WithContext", fn != nil)
	return core.WithContext(ctx, fn)
}

// Context returns a context for code that takes one. It is done when the caller
// is killed or timed out, even if the hub is stalled, and when the innermost
// [Timeout], [Shield] or [WithContext], or else the greenlet, ends. Its
// [context.Cause] is the cancellation, and its values are the nearest
// WithContext's, or else those that the greenlet's parent had as it spawned it.
// On a virtual clock it reports no deadline.
func Context() context.Context { return core.Current().Context() }

// Cancelled returns why the caller should stop, or nil. It reads the clock and
// never switches, so a long computation can poll it.
func Cancelled() error { return core.Current().Cancelled() }
