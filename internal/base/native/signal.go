package native

import "time"

// Signal is a channel that is only ever closed.
type Signal chan struct{}

// Closed reports whether s is closed.
func (s Signal) Closed() bool {
	select {
	case <-s:
		return true
	default:
		return false
	}
}

// Wait blocks the goroutine until s is closed, and with it any hub whose baton it holds.
func (s Signal) Wait() {
	Hide()
	<-s
	Reveal()
}

// Await waits up to limit of real time for s to be closed, and reports whether it is.
func (s Signal) Await(limit time.Duration) bool {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-s:
	case <-timer.C:
	}
	return s.Closed()
}
