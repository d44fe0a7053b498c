package sync

import (
	"runtime"
	"unsafe"
)

// Green returns the patch's part of m.
func (m *Mutex) Green() *runtime.GreenLock { return &m.sema }

// Lock locks m.
func (m *Mutex) Lock() {
	m.LockUnpatched()
	if m.Green().Acquired() {
		m.greenGiveWay()
	}
}

func (m *Mutex) greenGiveWay() {
	if m.Green().Starving() {
		m.Unlock()
		m.Green().GiveWay()
		m.LockUnpatched()
		m.Green().Acquired()
	}
}

func (m *Mutex) lockSlow() {
	if runtime.GreenSwitches() {
		m.Green().Contend(m.TryLockUnpatched)
		return
	}
	runtime.GreenAwait(m.Green())
	m.lockSlowUnpatched()
	runtime.GreenAwait(nil)
}

// TryLock locks m if it is free.
func (m *Mutex) TryLock() bool {
	locked := m.TryLockUnpatched()
	if locked {
		m.Green().Acquired()
	}
	return locked
}

// Unlock unlocks m.
func (m *Mutex) Unlock() {
	m.Green().Releasing()
	m.UnlockUnpatched()
	m.Green().Released()
}

func greenSemacquire(l *runtime.GreenLock, lifo bool, skip int) {
	s := runtime.GreenPinSemaphore(unsafe.Pointer(l))
	runtime_SemacquireMutex(&s.Count, lifo, skip+3)
	s.Unpin()
}

func greenSemrelease(l *runtime.GreenLock, handOff bool, skip int) {
	s := runtime.GreenPinSemaphore(unsafe.Pointer(l))
	runtime_Semrelease(&s.Count, handOff, skip+2)
	s.Unpin()
}
