package sync

import (
	"runtime"
	"sync/atomic"
)

// GreenAwaited is the bit of a Mutex's state below its count of waiters, or this does not
// compile. With it set, Lock and Unlock miss their fast paths, and no other lock pays for that.
const _ = -uint(runtime.GreenAwaited - 1<<(mutexWaiterShift-1))

// GreenWait describes a greenlet's wait for m.
func (m *Mutex) GreenWait(reason uint8, skip int) runtime.GreenWait {
	return runtime.GreenWait{Lock: m.sema.ID(), Flags: &m.state, Reason: reason, Skip: skip}
}

// GreenID names m to the runtime.
func (m *Mutex) GreenID() runtime.GreenLockID { return m.sema.ID() }

// Lock locks m.
func (m *Mutex) Lock() {
	m.LockUnpatched()
	m.sema.Acquired()
}

func (m *Mutex) lockSlow() {
	m.greenAcquire()
	if atomic.LoadInt32(&m.state)&runtime.GreenAwaited != 0 && m.GreenID().Starving() {
		m.UnlockUnpatched()
		m.GreenID().GiveWay()
		m.greenAcquire()
	}
}

func (m *Mutex) greenAcquire() {
	if runtime.GreenSwitches() {
		const skip = 4 // greenAcquire, lockSlow, LockUnpatched and Lock
		m.GreenWait(runtime.GreenMutexLock, skip).Contend(m.TryLockUnpatched)
		return
	}
	m.GreenID().BeginWait()
	m.lockSlowUnpatched()
	m.GreenID().EndWait()
}

// TryLock locks m if it is free.
func (m *Mutex) TryLock() bool {
	locked := m.TryLockUnpatched()
	if locked {
		m.sema.Acquired()
	}
	return locked
}

// Unlock unlocks m.
func (m *Mutex) Unlock() {
	m.sema.Releasing()
	m.UnlockUnpatched()
}

// greenReleased begins unlockSlow.
func (m *Mutex) greenReleased(state int32) {
	if state&runtime.GreenAwaited != 0 {
		const skip = 4 // greenReleased, unlockSlow, UnlockUnpatched and Unlock
		m.GreenID().Released(skip)
	}
}

func greenSemacquire(l *runtime.GreenLock, lifo bool, skip int) {
	const added = 4 // greenSemacquire, lockSlowUnpatched, greenAcquire and LockUnpatched
	runtime_SemacquireMutex(l.ID().PinSemaphore(), lifo, skip+added)
	l.ID().UnpinSemaphore()
}

func greenSemrelease(l *runtime.GreenLock, handOff bool, skip int) {
	const added = 2 // greenSemrelease and UnlockUnpatched
	runtime_Semrelease(l.ID().PinSemaphore(), handOff, skip+added)
	l.ID().UnpinSemaphore()
}
