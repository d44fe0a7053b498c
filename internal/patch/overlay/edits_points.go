package overlay

import "slices"

const (
	beforeChannel = "runtime.GreenBeforeOp(uintptr(unsafe.Pointer(c)))"
	beforeAny     = "runtime.GreenBeforeOp(0)"
	afterAny      = "runtime.GreenAfterOp()"

	reportedByParent = "if runtime.GreenSeedProcess() { return }"
)

// pointEdits let a simulation switch goroutines around synchronisation that does not wait.
// The patch's own RLock, go statement and contexts have their points in _std.
var pointEdits = slices.Concat([]edit{
	{"runtime/chan.go", "chansend1", prepend, beforeChannel},
	{"runtime/chan.go", "chansend1", finish, afterAny},
	{"runtime/chan.go", "chanrecv1", prepend, beforeChannel},
	{"runtime/chan.go", "chanrecv1", finish, afterAny},
	{"runtime/chan.go", "chanrecv2", prepend, beforeChannel},
	{"runtime/chan.go", "selectnbsend", prepend, beforeChannel},
	{"runtime/chan.go", "selectnbrecv", prepend, beforeChannel},
	{"runtime/chan.go", "closechan", prepend, beforeChannel},
	{"runtime/chan.go", "closechan", finish, afterAny},
	{"runtime/select.go", "selectgo", prepend, beforeAny},
	{"time/sleep.go", "Timer.Stop", prepend, beforeAny},
	{"time/sleep.go", "Timer.Reset", prepend, beforeAny},
	{"sync/mutex.go", "Mutex.Unlock", finish, afterAny},
	{"sync/rwmutex.go", "RWMutex.RUnlock", finish, afterAny},
	{"sync/waitgroup.go", "WaitGroup.Done", finish, afterAny},
},
	pointsBefore("sync/mutex.go", "m", []string{"Mutex"}, "Lock", "TryLock"),
	pointsBefore("sync/rwmutex.go", "rw", []string{"RWMutex"}, "Unlock", "RUnlock"),
	pointsBefore("sync/waitgroup.go", "wg", []string{"WaitGroup"}, "Add", "Wait"),
	pointsBefore("sync/cond.go", "c", []string{"Cond"}, "Wait", "Signal", "Broadcast"),
	pointsBefore("sync/map.go", "m", []string{"Map"},
		"Load", "Store", "LoadOrStore", "LoadAndDelete", "Delete", "Swap", "CompareAndSwap", "CompareAndDelete", "Clear"),
	pointsBefore("sync/atomic/value.go", "v", []string{"Value"}, atomicOperations...),
	pointsBefore("sync/atomic/type.go", "x", []string{"Bool", "Pointer[T]"}, atomicOperations...),
	pointsBefore("sync/atomic/type.go", "x", atomicIntegers, integerOperations...),
	atomicEdits(),
)

// pointsBefore returns the edits that put a point at the start of each method of each type.
func pointsBefore(file, receiver string, types []string, methods ...string) (edits []edit) {
	for _, name := range types {
		for _, method := range methods {
			edits = append(edits, edit{file, name + "." + method, prepend, "greenBefore(" + receiver + ")"})
		}
	}
	return edits
}

// verdictEdits run the whole of a test binary in a simulation, and tell that how its test fares.
var verdictEdits = []edit{
	{"runtime/proc.go", "doInit", prepend, "if greenPostponesInit(ts) { return }"},
	{"runtime/proc.go", "main", redirect, "fn -> greenMain(fn)"},
	{"testing/testing.go", "M.Run", prepend, "defer m.greenBeginRun()()"},
	{"testing/newcover.go", "coverReport", prepend, reportedByParent},
	{"internal/coverage/cfile/hooks.go", "InitHook", prepend, reportedByParent},
	{"testing/testing.go", "common.Fail", prepend, "greenFailing()"},
	{"runtime/panic.go", "sync_fatal", prepend, "greenFatal(s)"},
	{"runtime/panic.go", "internal_sync_fatal", prepend, "greenFatal(s)"},
	{"runtime/mgc.go", "g.isMaybeRunnable", prepend, "if greenAboveSuspicion(gp) { return true }"},
	{"runtime/mgc.go", "GC", prepend, "GreenDiffers(`a simulation runs no finalizers or cleanups`)"},
	{"runtime/cgocall.go", "cgocall", prepend, "if getg().green != nil { GreenDiffers(`C has real time, threads and files`) }"},
	{"runtime/mstats.go", "ReadMemStats", prepend, "GreenDiffers(`a simulation makes allocations of its own`)"},
	{"testing/allocs.go", "AllocsPerRun", prepend, "runtime.GreenDiffers(`a simulation makes allocations of its own`)"},
}
