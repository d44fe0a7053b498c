package native

// Timer is a timer of package time in a patched build, from its start to its next
// Stop or Reset. It stays a real one, and so may fire at any moment.
type Timer interface {
	// Period is a ticker's, in nanoseconds, and otherwise zero.
	Period() int64
	// IsSleep reports whether it is that of time.Sleep.
	IsSleep() bool
	// RealOnly reports whether it limits a real exchange, and so must never fire early.
	RealOnly() bool
	// Pending reports whether it will still fire.
	Pending() bool
	// Fire makes it fire now, if it is pending. A ticker's next tick is a period later.
	Fire()
}

// TimerWatcher is told what a hub's greenlets and callbacks do, by the holder of its baton.
type TimerWatcher interface {
	// TimerStarted is given a Timer that is due in d nanoseconds.
	TimerStarted(timer any, d int64)
	// WaitsOutside precedes a wait to connect or write, or a call that blocks in the kernel or in C.
	WaitsOutside()
}
