package time

import "runtime"

// greenCallback returns f, to be run as a greenlet if the caller is one.
func greenCallback(f func()) func() {
	hub := runtime.GreenHub()
	if hub == nil {
		return f
	}
	return func() {
		runtime.GreenJoin(hub)
		f()
	}
}
