package kernel

// Run is what a kernel needs of the run that it serves.
type Run interface {
	// IsWhole reports whether the run is all there is to its real process.
	IsWhole() bool
	// Exit ends the caller's process, and does not return.
	Exit(code int)
	// Fail ends the run.
	Fail(err error)
}
