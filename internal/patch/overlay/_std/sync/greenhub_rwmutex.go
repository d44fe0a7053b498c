package sync

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// greenReaders takes the place of the readers' semaphore.
func (rw *RWMutex) greenReaders() *runtime.GreenReaders {
	return (*runtime.GreenReaders)(unsafe.Pointer(&rw.readerSem))
}

// RLock locks rw for reading.
func (rw *RWMutex) RLock() {
	runtime.GreenBeforeOp(uintptr(unsafe.Pointer(rw)))
	if !runtime.GreenSwitches() {
		rw.RLockUnpatched()
	} else if !rw.TryRLockUnpatched() {
		wait := rw.w.mu.GreenWait(runtime.GreenRWMutexRLock, 0)
		wait.Contend(rw.TryRLockUnpatched)
		wait.Lock.Wake() // the next in line may be a reader too
	}
	rw.greenReaders().Acquired()
}

// TryRLock locks rw for reading if no writer has it or is waiting for it.
func (rw *RWMutex) TryRLock() bool {
	runtime.GreenBeforeOp(uintptr(unsafe.Pointer(rw)))
	locked := rw.TryRLockUnpatched()
	if locked {
		rw.greenReaders().Acquired()
	}
	return locked
}

// greenAwaitWriter is how a plain goroutine waits to read.
func (rw *RWMutex) greenAwaitWriter(_ *uint32, lifo bool, skip int) {
	const added = 2 // greenAwaitWriter and RLockUnpatched
	readers, writer := rw.greenReaders().ID(), rw.w.mu.GreenID()
	writer.BeginWait()
	runtime_SemacquireRWMutexR(readers.PinSemaphore(), lifo, skip+added)
	readers.UnpinSemaphore()
	writer.EndWait()
}

// greenAdmitReader ends one greenAwaitWriter.
func (rw *RWMutex) greenAdmitReader(_ *uint32, handOff bool, skip int) {
	readers := rw.greenReaders().ID()
	runtime_Semrelease(readers.PinSemaphore(), handOff, skip+1)
	readers.UnpinSemaphore()
}

// greenAwaitReaders is how the one writer that has rw.w waits for the readers to leave.
func (rw *RWMutex) greenAwaitReaders(semaphore *uint32, lifo bool, skip int) {
	readers := rw.greenReaders().ID()
	if runtime.GreenSwitches() {
		wait := runtime.GreenWait{Lock: readers, Reason: runtime.GreenRWMutexLock, Skip: skip + 1}
		wait.Contend(func() bool { return atomic.CompareAndSwapUint32(semaphore, 1, 0) })
		return
	}
	readers.BeginWait()
	runtime_SemacquireRWMutex(semaphore, lifo, skip+1)
	readers.EndWait()
}

// greenAdmitWriter ends that wait.
func (rw *RWMutex) greenAdmitWriter(semaphore *uint32, handOff bool, skip int) {
	runtime_Semrelease(semaphore, handOff, skip+1)
	rw.greenReaders().ID().Released(skip + 1)
}
