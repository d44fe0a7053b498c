package atomic

import (
	"runtime"
	"unsafe"
)

func greenBefore[T any](object *T) { runtime.GreenBeforeAtomic(uintptr(unsafe.Pointer(object))) }
