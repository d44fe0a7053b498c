package syncshim

import (
	"sync"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// RWMutex is a lock for one writer or many readers. Both wait in one line, so
// neither starves; a reader that locks again while a writer waits therefore
// deadlocks, as with [sync.RWMutex]. The zero value is unlocked.
type RWMutex struct {
	mu      native.Mutex
	writing bool
	readers int // zero while writing
	waiters wait.Queue[access]
}

type access bool

const (
	read  access = false
	write access = true
)

// Lock parks until it has m for writing, whatever kill or timeout comes; prefer
// [RWMutex.Acquire]. In a callback it panics if it would have to wait.
func (m *RWMutex) Lock() { _ = m.acquire(write, core.Shielded, "RWMutex.Lock") }

// RLock is Lock for reading; prefer [RWMutex.RAcquire].
func (m *RWMutex) RLock() { _ = m.acquire(read, core.Shielded, "RWMutex.RLock") }

// Acquire parks until it has m for writing. If the caller is killed or timed
// out first, it returns that error without the lock.
func (m *RWMutex) Acquire() error { return m.acquire(write, core.Inside, "RWMutex.Acquire") }

// RAcquire is Acquire for reading.
func (m *RWMutex) RAcquire() error { return m.acquire(read, core.Inside, "RWMutex.RAcquire") }

// TryLock takes m for writing if that needs no wait, and reports whether it did.
func (m *RWMutex) TryLock() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tryEnter(write)
}

// TryRLock is TryLock for reading.
func (m *RWMutex) TryRLock() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tryEnter(read)
}

// Unlock ends a write. It never switches, and panics if there is no writer.
func (m *RWMutex) Unlock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.writing {
		panic("syncshim: Unlock of an RWMutex that has no writer; unlock once, and use RUnlock after reading")
	}
	m.writing = false
	m.admit()
}

// RUnlock ends a read. It never switches, and panics if there is no reader.
func (m *RWMutex) RUnlock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.readers == 0 {
		panic("syncshim: RUnlock of an RWMutex that has no reader; unlock once, and use Unlock after writing")
	}
	m.readers--
	m.admit()
}

// RLocker returns a [sync.Locker] that calls RLock and RUnlock.
func (m *RWMutex) RLocker() sync.Locker { return readLocker{m} }

type readLocker struct{ m *RWMutex }

func (r readLocker) Lock()   { r.m.RLock() }
func (r readLocker) Unlock() { r.m.RUnlock() }

func (m *RWMutex) acquire(want access, kind core.WaitKind, reason string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tryEnter(want) {
		return nil
	}
	defer m.admit() // a writer that gives up may have been holding readers back
	_, err := m.waiters.Wait(&m.mu, reason, kind, want)
	return err
}

func (m *RWMutex) tryEnter(want access) bool {
	if m.waiters.Len() > 0 || !m.allows(want) {
		return false
	}
	m.enter(want)
	return true
}

// admit lets waiters in from the front for as long as they fit.
func (m *RWMutex) admit() {
	for p := m.waiters.Front(); p != nil && m.allows(p.Value); p = m.waiters.Front() {
		if m.waiters.Serve(p) {
			m.enter(p.Value)
		}
	}
}

func (m *RWMutex) allows(want access) bool {
	return !m.writing && (want == read || m.readers == 0)
}

func (m *RWMutex) enter(want access) {
	if want == write {
		m.writing = true
	} else {
		m.readers++
	}
}
