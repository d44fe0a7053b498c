package timeshim

import (
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// Timer is a single event, made by [NewTimer] or [AfterFunc]. Any goroutine may
// call its methods.
type Timer struct {
	schedule schedule
	caller   interface { // set by AfterFunc, in place of schedule
		Stop() bool
		Reset(time.Duration) bool
	}
}

// NewTimer returns a timer that delivers to one [Timer.Wait] after d.
func NewTimer(d time.Duration) *Timer {
	t := &Timer{schedule: schedule{clock: core.CurrentHub()}}
	t.Reset(d)
	return t
}

// AfterFunc runs fn after d, as a greenlet of the caller's hub, unless the hub
// has ended by then. Outside a hub it is [time.AfterFunc].
func AfterFunc(d time.Duration, fn func()) *Timer {
	if fn == nil {
		panic("timeshim: AfterFunc needs a function, not nil")
	}
	h := core.CurrentHub()
	if h == nil {
		return &Timer{caller: native.AfterFunc(d, fn)}
	}
	body := func() error {
		fn()
		return nil
	}
	t := &Timer{caller: h.NewDelay(core.Current().Site(), func() { h.NewTask(body).Start() })}
	t.Reset(d)
	return t
}

// Wait parks until the timer is due, and returns the time it was due; if it is
// overdue, Wait only yields. It returns [ErrStopped] if the timer is stopped or
// has delivered. A kill or timeout ends the wait with an error and leaves the
// timer running.
func (t *Timer) Wait() (time.Time, error) {
	if t.caller != nil {
		panic("timeshim: Wait on a timer made by AfterFunc; use NewTimer")
	}
	return t.schedule.wait("Timer.Wait", false)
}

// Stop keeps the timer from firing, and reports whether it was yet to. It does
// not wait for a function that [AfterFunc] has already started.
func (t *Timer) Stop() bool {
	if t.caller != nil {
		return t.caller.Stop()
	}
	return t.schedule.set(time.Time{}, 0)
}

// Reset makes the timer fire after d, and reports whether it was yet to fire.
// A Wait under way follows the new time.
func (t *Timer) Reset(d time.Duration) bool {
	if t.caller != nil {
		return t.caller.Reset(d)
	}
	return t.schedule.set(t.schedule.clock.Now().Add(max(d, 0)), 0)
}
