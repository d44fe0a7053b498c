package sync

import "runtime"

// Lock locks m.
func (m *Mutex) Lock() {
	m.LockUnpatched()
	if m.Green.Acquired() {
		m.greenGiveWay()
	}
}

func (m *Mutex) greenGiveWay() {
	m.Unlock()
	m.Green.GiveWay()
	m.LockUnpatched()
	m.Green.Acquired()
}

func (m *Mutex) lockSlow() {
	if runtime.GreenSwitches() {
		m.Green.Contend(m.TryLockUnpatched)
		return
	}
	runtime.GreenAwait(&m.Green)
	m.lockSlowUnpatched()
	runtime.GreenAwait(nil)
}

// TryLock locks m if it is free.
func (m *Mutex) TryLock() bool {
	locked := m.TryLockUnpatched()
	if locked {
		m.Green.Acquired()
	}
	return locked
}

// Unlock unlocks m.
func (m *Mutex) Unlock() {
	m.Green.Releasing()
	m.UnlockUnpatched()
	m.Green.Released()
}
