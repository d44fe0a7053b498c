package overlay

// lockEdits make a wait for a lock switch only if the holder has parked.
var lockEdits = []edit{
	// A lock names its holder.
	{"runtime/proc.go", "allgadd", wrap, ""},
	{"internal/sync/mutex.go", "Mutex.sema", retype, "runtime.GreenLock"},
	{"internal/sync/mutex.go", "Mutex.Lock", wrap, ""},
	{"internal/sync/mutex.go", "Mutex.TryLock", wrap, ""},
	{"internal/sync/mutex.go", "Mutex.Unlock", wrap, ""},
	{"sync/rwmutex.go", "RWMutex.RLock", wrap, ""},
	{"sync/rwmutex.go", "RWMutex.TryRLock", wrap, ""},
	{"sync/rwmutex.go", "RWMutex.RUnlock", prepend, "rw.greenReaders().Releasing()"},
	{"runtime/coro.go", "coroswitch", prepend, "getg().greenLocks.beginPark()"},

	// Greenlets wait beside a lock, and plain goroutines on the semaphore that it has lost.
	{"internal/sync/mutex.go", "mutexWaiterShift", redefine, "iota + 1"},
	{"internal/sync/mutex.go", "Mutex.lockSlow", wrap, ""},
	{"internal/sync/mutex.go", "Mutex.lockSlow", redirect, "runtime_SemacquireMutex -> greenSemacquire"},
	{"internal/sync/mutex.go", "Mutex.unlockSlow", prepend, "m.greenReleased(new)"},
	{"internal/sync/mutex.go", "Mutex.unlockSlow", redirect, "runtime_Semrelease -> greenSemrelease"},
	{"sync/rwmutex.go", "RWMutex.RLock", redirect, "runtime_SemacquireRWMutexR -> rw.greenAwaitWriter"},
	{"sync/rwmutex.go", "RWMutex.Unlock", redirect, "runtime_Semrelease -> rw.greenAdmitReader"},
	{"sync/rwmutex.go", "RWMutex.Lock", redirect, "runtime_SemacquireRWMutex -> rw.greenAwaitReaders"},
	{"sync/rwmutex.go", "RWMutex.rUnlockSlow", redirect, "runtime_Semrelease -> rw.greenAdmitWriter"},

	// The locks of a descriptor do likewise.
	{"internal/poll/fd_mutex.go", "fdMutex", addField, "green [2]greenSide"},
	{"internal/poll/fd_mutex.go", "FD.readLock", wrap, ""},
	{"internal/poll/fd_mutex.go", "FD.writeLock", wrap, ""},
	{"internal/poll/fd_mutex.go", "fdMutex.rwunlock", wrap, ""},

	// Profiles skip the frames that the patch adds to Lock, and know which lock a wait is for.
	{"runtime/mprof.go", "maxSkip", redefine, "10"},
	{"runtime/mgc.go", "g.isMaybeRunnable", prepend, "if greenBlockedOnLock(gp) { return isMarkedOrNotInHeap(gp.greenLocks.awaited.word()) }"},
}
