package overlay

// lockEdits make a wait for a lock switch only if the holder has parked.
var lockEdits = []edit{
	{"runtime/proc.go", "allgadd", wrap, ""},
	{"internal/sync/mutex.go", "Mutex.sema", retype, "runtime.GreenLock"},
	{"internal/sync/mutex.go", "Mutex.lockSlow", redirect, "runtime_SemacquireMutex -> greenSemacquire"},
	{"internal/sync/mutex.go", "Mutex.unlockSlow", redirect, "runtime_Semrelease -> greenSemrelease"},
	{"internal/sync/mutex.go", "Mutex.Lock", wrap, ""},
	{"internal/sync/mutex.go", "Mutex.TryLock", wrap, ""},
	{"internal/sync/mutex.go", "Mutex.lockSlow", wrap, ""},
	{"internal/sync/mutex.go", "Mutex.Unlock", wrap, ""},
	{"sync/rwmutex.go", "RWMutex.Unlock", redirect, "runtime_Semrelease -> greenSemrelease"},
	{"sync/rwmutex.go", "RWMutex.rUnlockSlow", redirect, "runtime_Semrelease -> greenSemrelease"},
	{"sync/rwmutex.go", "RWMutex.RLock", wrap, ""},
	{"sync/rwmutex.go", "RWMutex.RLock", redirect, "runtime_SemacquireRWMutexR -> rw.greenAwaitWriter"},
	{"sync/rwmutex.go", "RWMutex.TryRLock", wrap, ""},
	{"sync/rwmutex.go", "RWMutex.RUnlock", prepend, "rw.greenReaders().EndRead()"},
	{"sync/rwmutex.go", "RWMutex.Lock", redirect, "runtime_SemacquireRWMutex -> rw.greenAwaitReaders"},
	{"internal/poll/fd_mutex.go", "fdMutex", addField, "green [2]runtime.GreenLock"},
	{"internal/poll/fd_mutex.go", "FD.readLock", wrap, ""},
	{"internal/poll/fd_mutex.go", "FD.writeLock", wrap, ""},
	{"internal/poll/fd_mutex.go", "fdMutex.rwunlock", wrap, ""},
}
