package sched

import (
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/ring"
)

// alarm is what a timer wakes. ring is called by the baton's holder, with no
// lock held, and must not block.
type alarm interface{ ring() }

// timer is a place in a timerHeap, and guarded by its lock.
type timer struct {
	alarm alarm
	order uint64 // breaks ties between equal deadlines
	place int    // one more than the index in the heap; zero when not in it
}

// timerHeap is a 4-ary heap, by deadline and then by the order of arming.
// Deadlines sit in the entries, so that sifting seldom follows a pointer.
type timerHeap struct {
	mu      native.Mutex
	entries []timerEntry
	armed   uint64
	firedAt time.Duration // when fire last looked
	closed  bool
	inUse   atomic.Bool // false only if entries is empty; changes under mu
}

type timerEntry struct {
	when  time.Duration
	timer *timer
}

const heapArity = 4

func (e timerEntry) before(other timerEntry) bool {
	return e.when < other.when || e.when == other.when && e.timer.order < other.timer.order
}

// set arms t for when, and reports whether it was armed already.
func (h *timerHeap) set(t *timer, when time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	wasArmed := h.remove(t)
	if !h.closed {
		if !h.inUse.Load() {
			h.inUse.Store(true)
		}
		h.armed++
		t.order = h.armed
		h.entries = append(h.entries, timerEntry{})
		h.settle(len(h.entries)-1, timerEntry{when, t})
	}
	return wasArmed
}

// stop disarms t, and reports whether it was armed.
func (h *timerHeap) stop(t *timer) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.remove(t)
}

func (h *timerHeap) earliest() (time.Duration, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.entries) == 0 {
		return 0, false
	}
	return h.entries[0].when, true
}

// fire rings the timers that are due by now, in order, and returns how late the
// first one was.
func (h *timerHeap) fire(now time.Duration) (lag time.Duration, fired bool) {
	h.mu.Lock()
	for len(h.entries) > 0 && h.entries[0].when <= now {
		if !fired {
			// A deadline that had passed when it was set is not the loop's lag.
			lag, fired = now-max(h.entries[0].when, h.firedAt), true
		}
		t := h.entries[0].timer
		h.remove(t)
		h.mu.Unlock()
		t.alarm.ring()
		h.mu.Lock()
	}
	if len(h.entries) == 0 && h.inUse.Load() {
		h.inUse.Store(false)
	}
	h.firedAt = now
	h.mu.Unlock()
	return lag, fired
}

func (h *timerHeap) len() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.entries)
}

// close drops every timer, now and from now on.
func (h *timerHeap) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range h.entries {
		e.timer.place = 0
	}
	h.entries, h.closed = nil, true
}

func (h *timerHeap) remove(t *timer) bool {
	if t.place == 0 {
		return false
	}
	hole, last := t.place-1, len(h.entries)-1
	moved := h.entries[last]
	h.entries[last], h.entries, t.place = timerEntry{}, h.entries[:last], 0
	if hole < last {
		h.settle(hole, moved)
	}
	h.entries = ring.Shrink(h.entries)
	return true
}

// settle moves a hole up or down to where e belongs, and puts e there.
func (h *timerHeap) settle(hole int, e timerEntry) {
	for hole > 0 && e.before(h.entries[(hole-1)/heapArity]) {
		parent := (hole - 1) / heapArity
		h.put(hole, h.entries[parent])
		hole = parent
	}
	for first := hole*heapArity + 1; first < len(h.entries); first = hole*heapArity + 1 {
		least := first
		for child := first + 1; child < min(first+heapArity, len(h.entries)); child++ {
			if h.entries[child].before(h.entries[least]) {
				least = child
			}
		}
		if !h.entries[least].before(e) {
			break
		}
		h.put(hole, h.entries[least])
		hole = least
	}
	h.put(hole, e)
}

func (h *timerHeap) put(i int, e timerEntry) {
	h.entries[i] = e
	e.timer.place = i + 1
}
