package core

import (
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
)

// idleState is what a hub with an empty ready queue needs to know.
type idleState struct {
	holds           atomic.Int64      // promises that something outside may wake the hub
	awaitingOutside int               // greenlets in an Outside wait or a native one
	awaitingWork    int               // greenlets in a Work wait
	idlers          list.List[Waiter] // greenlets in WaitIdle
	since           time.Time         // the real time at which Linger began; zero outside it
	warned          bool              // the deadlock has been reported

	timeoutsAroundSleep int    // Timeout calls whose greenlets are in Sleep
	outsideWaits        uint64 // how many waits that need real time have begun
	closedIdleAt        uint64 // Hub.switches once the last closing of idle connections had started
}

// count adds waits, which is 1 as a wait of that kind begins and -1 as it ends.
func (s *idleState) count(kind WaitKind, waits int) {
	if kind&Outside != 0 {
		s.awaitingOutside += waits
	}
	if kind&Work != 0 {
		s.awaitingWork += waits
		s.outsideWaits += uint64(max(waits, 0))
	}
}

// rest waits until there may be something to run.
func (h *Hub) rest() {
	h.Take(nil)
	if h.closeIdle() {
		return
	}
	expected := h.expectsWake()
	when, timed := h.timers.Earliest()
	virtualTimerDue := timed && h.world.Virtual() && when <= h.Elapsed()
	shutdownStuck := h.Stopping() && !expected && !timed
	switch {
	case virtualTimerDue:
		h.Poll(0) // a timeout may end a context, which only the next turn finds
	case h.idle.idlers.Front() != nil:
		if h.Quiet() {
			for w := range h.idle.idlers.All() {
				w.Wake()
			}
		}
	case shutdownStuck && h.killLeastNeeded(stillInUse):
		// Nothing else could have woken the greenlets that were killed earlier, so
		// they may have been waiting for those that have now been killed.
	case timed:
		h.world.Idle(max(0, when-h.Elapsed()))
	case expected:
		h.idle.since = time.Time{}
		h.Poll(-1)
	default:
		h.suspectDeadlock()
	}
	if h.ready.Len() > 0 {
		h.idle.since = time.Time{}
	}
}

// expectsWake reports whether something outside the hub may yet give it work. It must be asked
// before the inbox is read, since a goroutine first wakes a greenlet and then releases its hold.
func (h *Hub) expectsWake() bool {
	if h.shutdown.returned {
		return true // only adopted greenlets are left, and those are never deadlocked
	}
	if h.config.Sealed {
		return false
	}
	return h.idle.holds.Load() > 0 || h.idle.awaitingOutside > 0 || h.idle.awaitingWork > 0
}

// closeIdle starts to close idle connections, which would keep the hub alive once Run has
// returned, and reports whether it did. Requests may outlast Run, so it does so again
// whenever anything else has run.
func (h *Hub) closeIdle() bool {
	due := h.shutdown.returned && h.switches > h.idle.closedIdleAt
	if !due {
		return false
	}
	h.idle.closedIdleAt = h.switches + 1
	return h.baton.CloseIdle()
}

// AwaitsTimeout reports whether the next timer is a timeout, or any
// timeout is pending other than those around a Sleep.
func (h *Hub) AwaitsTimeout() bool {
	return h.timers.Timeouts() > h.idle.timeoutsAroundSleep || h.timers.TimeoutIsNext()
}

// OutsideCalls is a value that changes with each socket call of a hub, and with each other
// wait that needs real time.
type OutsideCalls struct {
	sockets Streak
	waits   uint64
}

// OutsideCalls returns the present value.
func (h *Hub) OutsideCalls() OutsideCalls { return OutsideCalls{h.io.calls, h.idle.outsideWaits} }

// CountOutsideWait records a wait that needs real time, and that the hub cannot see.
func (h *Hub) CountOutsideWait() { h.idle.outsideWaits++ }

// Working reports whether a greenlet waits for a goroutine, which needs real time.
func (h *Hub) Working() bool { return h.idle.awaitingWork > 0 && !h.config.Sealed }

// Quiet polls without waiting, and reports whether nothing at all happened.
func (h *Hub) Quiet() bool {
	nudged := h.inbox.pending.Load()
	h.Poll(0)
	return !nudged && h.ready.Len() == 0
}

// Linger polls, and reports whether limit of real time has passed with nothing
// to run. The next call after that starts afresh.
func (h *Hub) Linger(limit time.Duration) (expired bool) {
	if h.idle.since.IsZero() {
		h.idle.since = time.Now()
	}
	if left := limit - time.Since(h.idle.since); left > 0 {
		h.Poll(left)
		return false
	}
	h.idle.since = time.Time{}
	return true
}

// WaitIdle parks the caller until its hub has nothing else to run.
func (t *Task) WaitIdle() error {
	h := t.Hub()
	if h == nil {
		return t.Yield()
	}
	place := &list.Node[Waiter]{Value: t.NewWaiter()}
	h.idle.idlers.PushBack(place)
	defer h.idle.idlers.Remove(place)
	return place.Value.Park("WaitIdle", Inside, time.Time{})
}
