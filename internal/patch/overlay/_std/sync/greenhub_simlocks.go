package sync

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// A simulation is told of each lock that is taken, so that it can release those of a host that dies.
// Each Abandon runs once the host's goroutines have ended. It allows for a release that the
// simulation did not see, by a goroutine outside it.

// greenHeldMutex is a Mutex that a host has locked.
type greenHeldMutex Mutex

func (m *Mutex) greenLocked() { runtime.GreenLocked(unsafe.Pointer(m), (*greenHeldMutex)(m)) }

func (m *Mutex) greenUnlocking() { runtime.GreenUnlocked(unsafe.Pointer(m)) }

func (m *Mutex) greenTryLock() bool {
	locked := m.mu.TryLock()
	if locked {
		m.greenLocked()
	}
	return locked
}

func (held *greenHeldMutex) Abandon() {
	m := (*Mutex)(held)
	m.TryLock() // it is locked afterwards, whether or not it was
	runtime.GreenBequeath(unsafe.Pointer(m))
	m.Unlock()
}

// greenWriter is an RWMutex whose writer has shut readers out, and may still be waiting for the last.
type greenWriter RWMutex

// greenAnnounceWriter is how Lock shuts readers out.
func (rw *RWMutex) greenAnnounceWriter(delta int32) int32 {
	rw.greenNoteWriter()
	return rw.readerCount.Add(delta)
}

// greenTryWriter is how TryLock does.
func (rw *RWMutex) greenTryWriter(readers, shut int32) bool {
	locked := rw.readerCount.CompareAndSwap(readers, shut)
	if locked {
		rw.greenNoteWriter()
	}
	return locked
}

// greenNoteWriter says that there is now more to undo than the lock of rw.w.
func (rw *RWMutex) greenNoteWriter() {
	rw.w.greenUnlocking()
	runtime.GreenLocked(unsafe.Pointer(&rw.w), (*greenWriter)(rw))
}

func (writer *greenWriter) Abandon() {
	rw := (*RWMutex)(writer)
	if rw.readerCount.Load() >= 0 {
		return
	}
	runtime.GreenBequeath(unsafe.Pointer(&rw.readerSem))
	stillReading := rw.readerWait.Swap(0)
	atomic.StoreUint32(&rw.writerSem, 0) // the last reader may have admitted it
	shutOut := rw.readerCount.Add(rwmutexMaxReaders) - stillReading
	for range shutOut {
		rw.greenAdmitReader(nil, false, 0)
	}
	rw.w.Unlock()
}

// greenReader is an RWMutex that a host has locked for reading.
type greenReader RWMutex

func (rw *RWMutex) greenReadLocked() {
	runtime.GreenLocked(unsafe.Pointer(&rw.readerSem), (*greenReader)(rw))
}

func (rw *RWMutex) greenReadUnlocking() { runtime.GreenUnlocked(unsafe.Pointer(&rw.readerSem)) }

// greenTryReader is how TryRLock counts a reader in.
func (rw *RWMutex) greenTryReader(readers, more int32) bool {
	locked := rw.readerCount.CompareAndSwap(readers, more)
	if locked {
		rw.greenReadLocked()
	}
	return locked
}

func (reader *greenReader) Abandon() {
	rw := (*RWMutex)(reader)
	if count := rw.readerCount.Load(); count == 0 || count == -rwmutexMaxReaders {
		return
	}
	runtime.GreenBequeath(unsafe.Pointer(&rw.writerSem))
	rw.RUnlock()
}
