package runtime

import (
	"internal/runtime/sys"
	"unsafe"
)

// A daemon is one of a hub's own goroutines. Like the runtime's, it is left out of
// NumGoroutine, profiles and Stack, so that no leak check finds it.

func (greenAPI) StartDaemon(fn func()) {
	caller, pc := getg(), sys.GetCallerPC()
	systemstack(func() {
		gp := newproc1(*(**funcval)(unsafe.Pointer(&fn)), caller, pc, true, greenWaitReason)
		greenSetDaemon(gp, true)
		ready(gp, 0, true)
	})
}

func (greenAPI) SetDaemon(daemon bool) { greenSetDaemon(getg(), daemon) }

func greenSetDaemon(gp *g, daemon bool) {
	if gp.greenDaemon == daemon {
		return
	}
	mp := acquirem() // the world must not stop with the count wrong
	gp.greenDaemon = daemon
	if daemon {
		sched.ngsys.Add(1)
	} else {
		sched.ngsys.Add(-1)
	}
	releasem(mp)
}

// greenOmitted reports whether a traceback leaves gp out. That of a crash shows daemons.
func greenOmitted(gp *g, fixed bool) bool {
	if gp.greenDaemon {
		return panicking.Load() == 0
	}
	return isSystemGoroutine(gp, fixed)
}
