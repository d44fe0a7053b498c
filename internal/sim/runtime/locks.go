package runtime

import (
	"cmp"
	"maps"
	"slices"
	"unsafe"

	"github.com/greenhub/greenhub/internal/base/native"
)

// A real process's locks die with it, but hosts share their globals. So when a life ends, every lock
// is released that one of its goroutines took and nobody has released, wherever the lock lives.

// heldLocks are one life's, by address.
type heldLocks map[unsafe.Pointer]holding

type holding struct {
	lock  abandoner
	count int    // above one only for read locks
	order uint64 // when it began
}

// Locked is told that the caller has taken a lock.
func (h *hooks) Locked(address unsafe.Pointer, lock abandoner) {
	locks := h.life().locks
	h.lockings++
	locks[address] = holding{lock, locks[address].count + 1, h.lockings}
}

// Unlocked is told that the caller is releasing a lock, which another host may have taken.
func (h *hooks) Unlocked(address unsafe.Pointer) {
	if h.life().locks.release(address) {
		return
	}
	for l := range h.present {
		if l.locks.release(address) {
			return
		}
	}
}

// abandonHostsLocks is for the end of a run, whose hosts' locks the next would wait for. Main's
// are left alone, since the test may go on to release them.
func (h *hooks) abandonHostsLocks() {
	native.Hide()
	defer native.Reveal()
	for l := range h.present {
		if l.site != nil {
			l.locks.abandon()
		}
	}
}

// release reports whether the lock was among them.
func (locks heldLocks) release(address unsafe.Pointer) bool {
	held, found := locks[address]
	if held.count > 1 {
		held.count--
		locks[address] = held
	} else {
		delete(locks, address)
	}
	return found
}

// abandon releases them all, newest first.
func (locks heldLocks) abandon() {
	newestFirst := func(a, b holding) int { return cmp.Compare(b.order, a.order) }
	for _, held := range slices.SortedFunc(maps.Values(locks), newestFirst) {
		for range held.count {
			held.lock.Abandon()
		}
	}
	clear(locks)
}
