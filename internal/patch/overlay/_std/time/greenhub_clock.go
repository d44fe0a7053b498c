package time

import "runtime"

// greenCall is the function of a timer on a virtual clock, which waits for its goroutine.
type greenCall struct {
	clock *runtime.GreenClock
	run   func() // ends the clock's wait
}

func greenStartCall(arg any, _ uintptr, _ int64) {
	call := arg.(*greenCall)
	call.clock.Expect()
	go call.run()
}

// greenAfterFunc is AfterFunc on a virtual clock.
func greenAfterFunc(clock *runtime.GreenClock, d Duration, f func()) *Timer {
	run := func() {
		clock.Join()
		f()
	}
	return newTimer(when(d), 0, greenStartCall, &greenCall{clock, run}, nil)
}

// GreenAfterPlain is that for a short function, which runs on a plain goroutine.
func GreenAfterPlain(clock *runtime.GreenClock, d Duration, f func()) *Timer {
	run := func() {
		defer clock.Arrive()
		f()
	}
	return newTimer(when(d), 0, greenStartCall, &greenCall{clock, run}, nil)
}
