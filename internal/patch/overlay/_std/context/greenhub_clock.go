package context

import (
	"runtime"
	"time"
)

// greenAfterDeadline starts the timer of a deadline. The caller is hidden by the context's
// lock, and a virtual clock must see the timer all the same.
func greenAfterDeadline(d time.Duration, expire func()) *time.Timer {
	if !runtime.GreenHubOnVirtualClock() {
		return time.AfterFunc(d, expire)
	}
	runtime.GreenReveal()
	defer runtime.GreenHide()
	if clock := runtime.GreenCallersClock(); clock != nil {
		return time.GreenAfterPlain(clock, d, expire)
	}
	return time.AfterFunc(d, expire)
}

// greenPropagateCancel also notes the virtual clock of the hub that a.f will join.
func (a *afterFuncCtx) greenPropagateCancel(parent Context, child canceler) {
	a.greenClock = runtime.GreenCallersClock()
	a.propagateCancel(parent, child)
}

// greenExpected returns a.f, for a goroutine that is about to start. A virtual clock waits for that.
func (a *afterFuncCtx) greenExpected() func() {
	if a.greenClock == nil {
		return a.f
	}
	a.greenClock.Expect()
	return func() {
		a.greenClock.Join()
		a.f()
	}
}
