package time

import (
	"runtime"
	"unsafe"
)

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

func init() {
	runtime.GreenMakeTime = func(wall, mono int64, t unsafe.Pointer) { *(*Time)(t) = greenAt(wall, mono) }
}

// greenAt returns a simulated host's time. Its zone is UTC.
func greenAt(wall, mono int64) Time {
	t := Unix(0, wall).UTC()
	t.setMono(mono)
	return t
}
