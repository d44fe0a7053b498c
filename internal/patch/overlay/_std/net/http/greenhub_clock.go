package http

import (
	"runtime"
	"time"
)

// Nobody waits for the timer of an idle connection, so a virtual clock leaves it alone.
// Otherwise it would be given real time after every request, as if it limited that.

func greenStartIdleTimer(d time.Duration, expire func()) *time.Timer {
	if clock := runtime.GreenCallersClock(); clock != nil {
		defer clock.Treat(clock.Treat(runtime.GreenUnwatched))
	}
	return time.AfterFunc(d, expire)
}

func (pc *persistConn) greenResetIdleTimer(d time.Duration) {
	if clock := runtime.GreenCallersClock(); clock != nil {
		defer clock.Treat(clock.Treat(runtime.GreenUnwatched))
	}
	pc.idleTimer.Reset(d)
}
