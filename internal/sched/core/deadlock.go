package core

import "sync"

// suspectDeadlock is for a hub that has nothing to run, no timer, and no reason to expect
// a wake-up. A strict hub fails at once. Any other waits a while, warns once, and sleeps on.
func (h *Hub) suspectDeadlock() {
	strict := h.config.StrictDeadlock
	if !strict {
		if h.idle.warned || h.Stopping() {
			h.Poll(-1)
			return
		}
		expired := h.Linger(h.config.DeadlockWarning)
		if !expired {
			return
		}
	}
	if !h.confirmDeadlock() {
		return
	}
	err := h.observer.Deadlock()
	switch {
	case !strict:
		h.idle.warned = true
		h.Report(err)
	case h.Stopping():
		h.Abandon() // the grace period would change nothing
	default:
		h.Stop(err)
	}
}

// confirmDeadlock takes a last look, and reports whether there is still nothing to do.
func (h *Hub) confirmDeadlock() bool {
	if !h.Quiet() {
		return false
	}
	if h.Stopping() && h.windDown() {
		return false
	}
	return h.ready.Len() == 0 && !h.inbox.pending.Load()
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
