package overlay

// clockEdits show the timers of package time to a hub that has a virtual clock.
var clockEdits = []edit{
	// The start of a timer.
	{"runtime/time.go", "timer", addField, "greenArming uint32"}, // it fits in padding
	{"runtime/time.go", "newTimer", redirect, "t.modify -> t.greenModify"},
	{"time/sleep.go", "when", prepend, "runtime.GreenRequestTimer(int64(d))"},
	{"runtime/time.go", "timeSleep", prepend, "if getg().green != nil { greenWatchSleep(ns) }"},
	{"runtime/time.go", "resetTimer", prepend, "if t.greenArming != 0 || getg().green != nil { t.greenWatch(period) }"},
	{"context/context.go", "WithDeadlineCause", redirect, "time.AfterFunc -> greenAfterDeadline"},

	// The way from its firing to a greenlet.
	{"runtime/time.go", "timer.unlockAndRun", prepend, "watched := t.greenArming != 0; if watched { greenFiring.Add(1) }"},
	{"runtime/time.go", "timer.unlockAndRun", finish, "if watched { greenFiring.Add(-1) }"},
	{"context/context.go", "afterFuncCtx", addField, "greenClock *runtime.GreenClock"},
	{"context/context.go", "AfterFunc", redirect, "a.cancelCtx.propagateCancel -> a.greenPropagateCancel"},
	{"context/context.go", "afterFuncCtx.cancel", redirect, "a.f -> a.greenExpected()"},

	// What needs real time.
	{"net/http/client.go", "setRequestCancel", prepend, "if clock := runtime.GreenCallersClock(); clock != nil { defer clock.Treat(clock.Treat(runtime.GreenRealOnly)) }"},
	{"net/http/transport.go", "Transport.tryPutIdleConn", redirect, "time.AfterFunc -> greenStartIdleTimer"},
	{"net/http/transport.go", "Transport.tryPutIdleConn", redirect, "pconn.idleTimer.Reset -> pconn.greenResetIdleTimer"},
	{"internal/poll/fd_poll_runtime.go", "pollDesc.waitWrite", prepend, "runtime.GreenNoteOutsideWait()"},
}
