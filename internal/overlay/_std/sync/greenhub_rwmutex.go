package sync

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// greenReaders takes the place of rw's two semaphores, which the constant checks are adjacent.
func (rw *RWMutex) greenReaders() *runtime.GreenReaders {
	const _ = -(unsafe.Offsetof(rw.readerSem) - unsafe.Offsetof(rw.writerSem) - unsafe.Sizeof(rw.writerSem))
	return (*runtime.GreenReaders)(unsafe.Pointer(&rw.writerSem))
}

// RLock locks rw for reading.
func (rw *RWMutex) RLock() {
	if !runtime.GreenSwitches() {
		rw.RLockUnpatched()
	} else if !rw.TryRLockUnpatched() {
		writer := rw.w.mu.Green()
		writer.Contend(rw.TryRLockUnpatched)
		writer.Released() // the next in line may be a reader too
	}
	rw.greenReaders().BeginRead()
}

// TryRLock locks rw for reading if no writer has it or is waiting for it.
func (rw *RWMutex) TryRLock() bool {
	locked := rw.TryRLockUnpatched()
	if locked {
		rw.greenReaders().BeginRead()
	}
	return locked
}

func (rw *RWMutex) greenAwaitWriter(word *uint32, lifo bool, skip int) {
	s := runtime.GreenPinSemaphore(unsafe.Pointer(word))
	runtime.GreenAwait(rw.w.mu.Green())
	runtime_SemacquireRWMutexR(&s.Count, lifo, skip+2)
	runtime.GreenAwait(nil)
	s.Unpin()
}

func (rw *RWMutex) greenAwaitReaders(word *uint32, lifo bool, skip int) {
	s, readers := runtime.GreenPinSemaphore(unsafe.Pointer(word)), &rw.greenReaders().GreenLock
	if runtime.GreenSwitches() {
		readers.Outwait(func() bool { return atomic.LoadUint32(&s.Count) > 0 })
	} else {
		runtime.GreenAwait(readers)
	}
	runtime_SemacquireRWMutex(&s.Count, lifo, skip+1)
	runtime.GreenAwait(nil)
	s.Unpin()
}

func greenSemrelease(word *uint32, handOff bool, skip int) {
	s := runtime.GreenPinSemaphore(unsafe.Pointer(word))
	runtime_Semrelease(&s.Count, handOff, skip+1)
	s.Unpin()
}
