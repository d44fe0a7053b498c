package poll

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// These are an FD whose read lock or write lock a simulated host has. If that dies, the lock is released.
type (
	greenReading FD
	greenWriting FD
)

func (fd *FD) greenLocked(read bool) {
	side, _ := fd.fdmu.greenSide(read)
	if read {
		runtime.GreenLocked(unsafe.Pointer(side), (*greenReading)(fd))
	} else {
		runtime.GreenLocked(unsafe.Pointer(side), (*greenWriting)(fd))
	}
}

func (mu *fdMutex) greenUnlocking(read bool) {
	side, _ := mu.greenSide(read)
	runtime.GreenUnlocked(unsafe.Pointer(side))
}

func (r *greenReading) Abandon() { (*FD)(r).greenAbandonLock(true) }

func (w *greenWriting) Abandon() { (*FD)(w).greenAbandonLock(false) }

func (fd *FD) greenAbandonLock(read bool) {
	_, bit := fd.fdmu.greenSide(read)
	if atomic.LoadUint64(&fd.fdmu.state)&bit == 0 {
		return
	}
	runtime.GreenBequeath(unsafe.Pointer(&fd.fdmu.state))
	if last := fd.fdmu.rwunlock(read); last {
		_ = fd.destroy() // whoever closed it has had their answer
	}
}
