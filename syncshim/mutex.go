package syncshim

import (
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Mutex is a lock that may be held across blocking calls. Like [sync.Mutex] it
// has no owner and is not re-entrant. The zero value is unlocked.
type Mutex struct {
	mu      native.Mutex
	locked  bool
	waiters wait.Queue[struct{}] // empty unless locked
}

// Lock parks until it has m, whatever kill or timeout comes; prefer
// [Mutex.Acquire]. In a callback it panics if it would have to wait.
func (m *Mutex) Lock() { _ = m.acquire(core.Shielded, "Mutex.Lock") }

// Acquire parks until it has m. If the caller is killed or timed out first, it
// returns that error without the lock.
func (m *Mutex) Acquire() error { return m.acquire(core.Inside, "Mutex.Acquire") }

func (m *Mutex) acquire(kind core.WaitKind, reason string) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.locked {
		_, err = m.waiters.Wait(&m.mu, reason, kind, struct{}{})
		return err
	}
	m.locked = true
	return nil
}

// TryLock takes m if it is free, and reports whether it did.
func (m *Mutex) TryLock() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	wasFree := !m.locked
	m.locked = true
	return wasFree
}

// Unlock hands m to the oldest waiter, or frees it. It never switches, and
// panics if m is not locked.
func (m *Mutex) Unlock() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.locked {
		panic("syncshim: Unlock of an unlocked Mutex; unlock once, and only after Lock or a successful Acquire")
	}
	m.locked = m.waiters.ServeNext() != nil
}
