package time

import "runtime"

// GreenCallback returns f, to be run as a greenlet if the caller is one.
func GreenCallback(f func()) func() {
	hub := runtime.GreenHub()
	if hub == nil {
		return f
	}
	return func() {
		runtime.GreenJoin(hub)
		f()
	}
}
