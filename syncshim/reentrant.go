package syncshim

import (
	"github.com/petermattis/goid"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// ReentrantMutex is a lock that its owner, a greenlet or a plain goroutine, may
// take again, and must unlock as many times. An owner that ends without doing
// so leaves it locked. The zero value is unlocked.
type ReentrantMutex struct {
	mu      native.Mutex
	owner   identity // meaningful while depth > 0
	depth   int
	waiters wait.Queue[identity] // empty while depth == 0
}

// identity is a greenlet or, where there is none, a goroutine.
type identity struct {
	greenlet  *greenlet.Greenlet
	goroutine int64
}

func caller() identity {
	if g := greenlet.Current(); g != nil {
		return identity{greenlet: g}
	}
	return identity{goroutine: goid.Get()}
}

// Lock parks until the caller owns m, whatever kill or timeout comes; prefer
// [ReentrantMutex.Acquire]. In a callback it panics if it would have to wait.
func (m *ReentrantMutex) Lock() { _ = m.acquire(core.Shielded, "ReentrantMutex.Lock") }

// Acquire parks until the caller owns m. If the caller is killed or timed out
// first, it returns that error without the lock.
func (m *ReentrantMutex) Acquire() error { return m.acquire(core.Inside, "ReentrantMutex.Acquire") }

// TryLock takes m if it is free or the caller's, and reports whether it did.
func (m *ReentrantMutex) TryLock() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tryEnter(caller())
}

// Unlock undoes one Lock; the last hands m to the oldest waiter. It never
// switches, and panics if the caller is not the owner.
func (m *ReentrantMutex) Unlock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.depth == 0 || m.owner != caller() {
		panic("syncshim: Unlock of a ReentrantMutex that the caller does not hold; to unlock from elsewhere, use a Mutex")
	}
	m.depth--
	if m.depth > 0 {
		return
	}
	m.owner = identity{}
	if p := m.waiters.ServeNext(); p != nil {
		m.owner = p.Value
		m.depth = 1
	}
}

func (m *ReentrantMutex) acquire(kind core.WaitKind, reason string) error {
	me := caller()
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tryEnter(me) {
		return nil
	}
	_, err := m.waiters.Wait(&m.mu, reason, kind, me)
	return err
}

func (m *ReentrantMutex) tryEnter(me identity) bool {
	if m.depth > 0 && m.owner != me {
		return false
	}
	m.owner = me
	m.depth++
	return true
}
