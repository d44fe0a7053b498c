package poll

import (
	"runtime"
	"sync/atomic"
)

// greenSide is the patch's part of an FD's read lock or write lock.
type greenSide struct {
	lock  runtime.GreenLock
	flags int32
}

func (fd *FD) readLock() error { return fd.greenLock(true) }

func (fd *FD) writeLock() error {
	if err := fd.greenLock(false); err != nil {
		return err
	}
	fd.pd.green.beingRead = atomic.LoadUint64(&fd.fdmu.state)&mutexRLock != 0 || fd.GreenReadPostponed()
	return nil
}

// greenSide returns the patch's part of the read or the write lock, and its bit in mu.state.
func (mu *fdMutex) greenSide(read bool) (*greenSide, uint64) {
	if read {
		return &mu.green[0], mutexRLock
	}
	return &mu.green[1], mutexWLock
}

func (fd *FD) greenLock(read bool) (err error) {
	side, bit := fd.fdmu.greenSide(read)
	id := side.lock.ID()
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
		runtime.GreenWait{Lock: id, Flags: &side.flags, Reason: runtime.GreenMutexLock, Skip: 1}.Contend(try)
	default:
		id.BeginWait()
		if read {
			err = fd.readLockUnpatched()
		} else {
			err = fd.writeLockUnpatched()
		}
		id.EndWait()
	}
	if err != nil {
		side.wake() // the next in line must fail too
	} else {
		side.lock.Acquired()
		fd.greenLocked(read)
	}
	return err
}

func (mu *fdMutex) rwunlock(read bool) (last bool) {
	side, _ := mu.greenSide(read)
	side.lock.Releasing()
	last = mu.rwunlockUnpatched(read)
	side.wake()
	return last
}

func (s *greenSide) wake() {
	if atomic.LoadInt32(&s.flags)&runtime.GreenAwaited != 0 {
		s.lock.ID().Wake()
	}
}
