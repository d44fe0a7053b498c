package core

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
)

// idleState is what a hub with an empty ready queue needs to know.
type idleState struct {
	holds     atomic.Int64      // promises that something outside may wake the hub
	expecting int               // greenlets in an Outside wait or a native one
	working   int               // greenlets in a Work wait
	idlers    list.List[Waiter] // greenlets in WaitIdle
	since     time.Time         // real time at which a bounded wait began; zero outside one
	warned    bool              // the deadlock has been reported

	sleptUnder   int    // Timeout calls whose greenlets are in Sleep
	outsideWaits uint64 // how many Work waits have begun, and others that need real time
	closedIdleAt uint64 // Hub.switches once the last closing of idle connections had started
}

func (s *idleState) count(kind WaitKind, waits int) {
	if kind&Outside != 0 {
		s.expecting += waits
	}
	if kind&Work != 0 {
		s.working += waits
		s.outsideWaits += uint64(max(waits, 0))
	}
}

// rest waits until there may be something to run.
func (h *Hub) rest() {
	h.Take(nil)
	if h.closeIdle() {
		return
	}
	// Holds are read before the inbox is: a waker wakes and then releases.
	expected := !h.config.Sealed && (h.idle.holds.Load() > 0 || h.idle.expecting > 0) || h.Working() || h.shutdown.returned
	when, timed := h.timers.Earliest()
	switch {
	case timed && h.world.Virtual() && when <= h.Elapsed():
		h.Poll(0) // a timeout may end a context, which only the next turn finds
	case h.idle.idlers.Front() != nil:
		if h.Quiet() {
			for w := range h.idle.idlers.All() {
				w.Wake()
			}
		}
	case h.Stopping() && !expected && !timed && h.killLeastNeeded(stillInUse):
		// Nothing else could have woken the killed, so they may have been waiting for these.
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

// closeIdle keeps idle connections from keeping the hub alive once Run has returned. Requests
// may outlast Run, so it starts afresh whenever anything else has run, and reports whether it did.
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
	return h.timers.Timeouts() > h.idle.sleptUnder || h.timers.TimeoutIsNext()
}

// OutsideCalls changes with each socket call of a hub, and each other wait that needs real time.
type OutsideCalls struct {
	sockets Streak
	waits   uint64
}

// OutsideCalls returns the present value.
func (h *Hub) OutsideCalls() OutsideCalls { return OutsideCalls{h.io.calls, h.idle.outsideWaits} }

// CountOutsideWait records such a wait that the hub cannot see.
func (h *Hub) CountOutsideWait() { h.idle.outsideWaits++ }

// Working reports whether a greenlet waits for a goroutine, which needs real time.
func (h *Hub) Working() bool { return h.idle.working > 0 && !h.config.Sealed }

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

func (h *Hub) suspectDeadlock() {
	strict := h.config.StrictDeadlock
	if !strict && (h.idle.warned || h.Stopping()) {
		h.Poll(-1)
		return
	}
	if !strict && !h.Linger(h.config.DeadlockWarning) {
		return
	}
	if !h.Quiet() || h.Stopping() && h.windDown() || h.ready.Len() > 0 || h.inbox.pending.Load() {
		return
	}
	switch err := h.observer.Deadlock(); {
	case !strict:
		h.idle.warned = true
		h.Report(err)
	case h.Stopping():
		h.Abandon() // the grace period would change nothing
	default:
		h.Stop(err)
	}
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

// Hold declares, from any goroutine, that something outside may still wake the hub.
func (h *Hub) Hold() (release func()) {
	h.idle.holds.Add(1)
	return sync.OnceFunc(func() {
		if h.idle.holds.Add(-1) == 0 {
			h.Nudge() // it may be deadlocked now
		}
	})
}
