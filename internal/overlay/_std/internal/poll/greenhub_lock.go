package poll

import (
	"runtime"
	"sync/atomic"
)

func (fd *FD) readLock() error  { return fd.greenLock(true) }
func (fd *FD) writeLock() error { return fd.greenLock(false) }

// greenSide returns the patch's part of the read or the write lock, and its bit in mu.state.
func (mu *fdMutex) greenSide(read bool) (*runtime.GreenLock, uint64) {
	if read {
		return &mu.green[0], mutexRLock
	}
	return &mu.green[1], mutexWLock
}

func (fd *FD) greenLock(read bool) (err error) {
	lock, bit := fd.fdmu.greenSide(read)
	try := func() bool {
		state := atomic.LoadUint64(&fd.fdmu.state)
		if state&mutexClosed != 0 {
			err = errClosing(fd.isFile)
			return true
		}
		return state&bit == 0 && atomic.CompareAndSwapUint64(&fd.fdmu.state, state, state+bit+mutexRef)
	}
	switch {
	case try():
	case runtime.GreenSwitches():
		lock.Contend(try)
	default:
		runtime.GreenAwait(lock)
		if read {
			err = fd.readLockUnpatched()
		} else {
			err = fd.writeLockUnpatched()
		}
		runtime.GreenAwait(nil)
	}
	if err != nil {
		lock.Released() // the next in line must fail too
	} else {
		lock.Acquired()
	}
	return err
}

func (mu *fdMutex) rwunlock(read bool) (last bool) {
	lock, _ := mu.greenSide(read)
	lock.Releasing()
	last = mu.rwunlockUnpatched(read)
	lock.Released()
	return last
}
