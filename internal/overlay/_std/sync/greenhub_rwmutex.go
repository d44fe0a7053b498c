package sync

import (
	"runtime"
	"sync/atomic"
)

// RLock locks rw for reading.
func (rw *RWMutex) RLock() {
	if !runtime.GreenSwitches() {
		rw.RLockUnpatched()
	} else if !rw.TryRLockUnpatched() {
		writer := &rw.w.mu.Green
		writer.Contend(rw.TryRLockUnpatched)
		writer.Released() // the next in line may be a reader too
	}
	rw.greenReaders.BeginRead()
}

// TryRLock locks rw for reading if no writer has it or is waiting for it.
func (rw *RWMutex) TryRLock() bool {
	locked := rw.TryRLockUnpatched()
	if locked {
		rw.greenReaders.BeginRead()
	}
	return locked
}

func (rw *RWMutex) greenAwaitWriter(semaphore *uint32, lifo bool, skip int) {
	runtime.GreenAwait(&rw.w.mu.Green)
	runtime_SemacquireRWMutexR(semaphore, lifo, skip+2)
	runtime.GreenAwait(nil)
}

func (rw *RWMutex) greenAwaitReaders(semaphore *uint32, lifo bool, skip int) {
	if runtime.GreenSwitches() {
		rw.greenReaders.Outwait(func() bool { return atomic.LoadUint32(semaphore) > 0 })
	} else {
		runtime.GreenAwait(&rw.greenReaders.GreenLock)
	}
	runtime_SemacquireRWMutex(semaphore, lifo, skip+1)
	runtime.GreenAwait(nil)
}
