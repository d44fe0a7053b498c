package sync

import (
	"runtime"
	"unsafe"
)

func greenBefore[T any](object *T) { runtime.GreenBeforeOp(uintptr(unsafe.Pointer(object))) }
