// Package timerheap orders timers by deadline. Any goroutine may use a Heap.
package timerheap

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/ring"
)

// Alarm is what a timer wakes. Ring is called by the baton's holder, with no
// lock held, and must not block.
type Alarm interface{ Ring() }

// Timer is a place in a Heap, and guarded by its lock.
type Timer struct {
	Alarm Alarm
	order uint64 // breaks ties between equal deadlines
	place int32  // one more than the index in the heap; zero when not armed, or beyondHorizon

	// Timeout says that it cuts something short, unlike a sleep. Set it only while it is in no heap.
	Timeout bool
}

// Heap is a 4-ary heap, by deadline and then by the order of arming.
// Deadlines sit in the entries, so that sifting seldom follows a pointer.
type Heap struct {
	mu       native.Mutex
	entries  []entry
	armed    uint64        // how many times a timer has been set
	timeouts int           // how many of entries are timeouts
	firedAt  time.Duration // when Fire last looked
	horizon  time.Duration // see SetHorizon; zero for none
	closed   bool
	inUse    atomic.Bool // false only if entries is empty; changes under mu
}

type entry struct {
	when  time.Duration
	timer *Timer
}

const arity = 4

// beyondHorizon is the place of a timer that is armed, and will never fire.
const beyondHorizon = -1

func (e entry) before(other entry) bool {
	if e.when != other.when {
		return e.when < other.when
	}
	return e.timer.order < other.timer.order
}

// Set arms t for when, and reports whether it was armed already.
func (h *Heap) Set(t *Timer, when time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	wasArmed := h.remove(t)
	if h.horizon != 0 && when > h.horizon {
		t.place = beyondHorizon
	} else if !h.closed {
		if !h.inUse.Load() {
			h.inUse.Store(true)
		}
		if t.Timeout {
			h.timeouts++
		}
		h.armed++
		t.order = h.armed
		h.entries = append(h.entries, entry{})
		h.settle(len(h.entries)-1, entry{when, t})
	}
	return wasArmed
}

// Stop disarms t, and reports whether it was armed.
func (h *Heap) Stop(t *Timer) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.remove(t)
}

// StopEach disarms the timers whose alarms are chosen, other than those beyond the horizon.
func (h *Heap) StopEach(chosen func(Alarm) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range slices.Clone(h.entries) {
		if chosen(e.timer.Alarm) {
			h.remove(e.timer)
		}
	}
}

// SetHorizon says that the clock will never pass horizon. A timer that is then set for
// later stays armed, but counts for nothing else.
func (h *Heap) SetHorizon(horizon time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.horizon = horizon
}

// Earliest returns the first deadline, if there is one.
func (h *Heap) Earliest() (time.Duration, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.entries) == 0 {
		return 0, false
	}
	return h.entries[0].when, true
}

// Fire rings the timers that are due by now, in order, and returns how late the
// first one was.
func (h *Heap) Fire(now time.Duration) (lag time.Duration, fired bool) {
	h.mu.Lock()
	for len(h.entries) > 0 && h.entries[0].when <= now {
		if !fired {
			// A deadline that had passed when it was set is not the loop's lag.
			lag = now - max(h.entries[0].when, h.firedAt)
			fired = true
		}
		t := h.entries[0].timer
		h.remove(t)
		h.mu.Unlock()
		t.Alarm.Ring()
		h.mu.Lock()
	}
	if len(h.entries) == 0 && h.inUse.Load() {
		h.inUse.Store(false)
	}
	h.firedAt = now
	h.mu.Unlock()
	return lag, fired
}

// Len returns the number of armed timers.
func (h *Heap) Len() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.entries)
}

// Timeouts returns the number of armed timers that are timeouts.
func (h *Heap) Timeouts() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.timeouts
}

// TimeoutIsNext reports whether the first timer is a timeout.
func (h *Heap) TimeoutIsNext() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.entries) > 0 && h.entries[0].timer.Timeout
}

// Close drops every timer, now and from now on.
func (h *Heap) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range h.entries {
		e.timer.place = 0
	}
	h.entries = nil
	h.timeouts = 0
	h.closed = true
}

func (h *Heap) remove(t *Timer) bool {
	if t.place <= 0 {
		wasArmed := t.place == beyondHorizon
		t.place = 0
		return wasArmed
	}
	if t.Timeout {
		h.timeouts--
	}
	hole := int(t.place) - 1
	last := len(h.entries) - 1
	moved := h.entries[last]
	h.entries[last] = entry{}
	h.entries = h.entries[:last]
	t.place = 0
	if hole < last {
		h.settle(hole, moved)
	}
	h.entries = ring.Shrink(h.entries)
	return true
}

// settle moves a hole up or down to where e belongs, and puts e there.
func (h *Heap) settle(hole int, e entry) {
	for hole > 0 && e.before(h.entries[(hole-1)/arity]) {
		parent := (hole - 1) / arity
		h.put(hole, h.entries[parent])
		hole = parent
	}
	for first := hole*arity + 1; first < len(h.entries); first = hole*arity + 1 {
		least := first
		for child := first + 1; child < min(first+arity, len(h.entries)); child++ {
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

func (h *Heap) put(i int, e entry) {
	h.entries[i] = e
	e.timer.place = int32(i + 1)
}

// InUse is false only if the heap is empty, and cheap enough to ask at every switch.
func (h *Heap) InUse() bool { return h.inUse.Load() }
