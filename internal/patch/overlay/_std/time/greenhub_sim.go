package time

import (
	"runtime"
	"unsafe"
)

func init() {
	runtime.GreenMakeTime = func(wall, mono int64, t unsafe.Pointer) { *(*Time)(t) = greenAt(wall, mono) }
}

// greenAt returns a simulated host's time. Its zone is UTC.
func greenAt(wall, mono int64) Time {
	t := Unix(0, wall).UTC()
	t.setMono(mono)
	return t
}
