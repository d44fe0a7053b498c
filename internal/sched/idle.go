package sched

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/list"
)

// offloadPatience is the most real time for which virtual time stands still
// because work is under way off the hub.
const offloadPatience = time.Second

// idleState is what a hub with an empty ready queue needs to know.
type idleState struct {
	expecting int               // greenlets parked on I/O, on another hub or in a native wait
	working   int               // greenlets parked on work off the hub
	idlers    list.List[Waiter] // greenlets in WaitIdle

	since  time.Time // real time at which a bounded wait began; zero outside one
	warned bool      // the deadlock has been reported
}

// rest waits until there may be something to run.
func (h *Hub) rest() {
	// Holds are read before the inbox is: a waker wakes and then releases.
	hopeless := h.holds.Load() == 0 && h.idle.expecting == 0 && h.idle.working == 0 && !h.finished
	wait, timed := h.untilNextTimer()
	switch {
	case h.idle.idlers.Front() != nil:
		h.wakeIdlers()
	case h.closing.Load() && (hopeless && !timed || h.shields == 0 && h.idle.working == 0) && h.killSpared():
		// No clean-up could still want them, and one may hold a lock that the killed wait for.
	case timed && h.config.Clock != nil:
		h.skipAhead(wait)
	case timed:
		h.poll(wait)
	case hopeless:
		h.suspectDeadlock()
	default:
		h.idle.since = time.Time{}
		h.poll(-1)
	}
	if h.ready.Len() > 0 {
		h.idle.since = time.Time{}
	}
}

func (h *Hub) untilNextTimer() (time.Duration, bool) {
	when, ok := h.timers.earliest()
	if !ok {
		return 0, false
	}
	return max(0, when-h.elapsed()), true
}

// quiet polls without waiting, and reports whether nothing at all happened.
func (h *Hub) quiet() bool {
	nudged := h.inbox.pending.Load()
	h.poll(0)
	return !nudged && h.ready.Len() == 0
}

// linger polls, until limit of real time has passed with nothing to run.
func (h *Hub) linger(limit time.Duration) (expired bool) {
	if h.idle.since.IsZero() {
		h.idle.since = time.Now()
	}
	if left := limit - time.Since(h.idle.since); left > 0 {
		h.poll(left)
		return false
	}
	return true
}

// skipAhead moves a virtual clock to the next timer.
func (h *Hub) skipAhead(wait time.Duration) {
	if h.idle.working > 0 && !h.linger(min(wait, offloadPatience)) {
		return
	}
	// The poll may itself have fired the timer that wait was measured to.
	if h.quiet() && wait > 0 {
		h.config.Clock.Advance(wait)
		h.idle.since = time.Time{} // the timer may cancel work, which needs real time to notice
		h.poll(0)
	}
}

func (h *Hub) suspectDeadlock() {
	if !h.config.StrictDeadlock {
		if h.idle.warned || h.closing.Load() {
			h.poll(-1)
			return
		}
		if !h.linger(h.config.DeadlockWarning) {
			return
		}
	}
	if !h.quiet() || h.closing.Load() && h.windDown() || h.ready.Len() > 0 || h.inbox.pending.Load() {
		return
	}
	err := fmt.Errorf("%w; if a plain goroutine will, say so with Hub.Hold:%s", ErrDeadlock, h.describeTasks())
	switch {
	case !h.config.StrictDeadlock:
		h.idle.warned = true
		h.Report(err)
	case h.closing.Load():
		h.abandon() // the grace period would change nothing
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
	return place.Value.Park("WaitIdle", nil)
}

func (h *Hub) wakeIdlers() {
	if !h.quiet() {
		return
	}
	for w := range h.idle.idlers.All() {
		w.Wake()
	}
}
