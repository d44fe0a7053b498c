package sched

import (
	"fmt"
	"time"
)

// A simulated hub that is found asleep, with no switch in between, on this many
// ticks of real time in a row is waiting for something that will not come.
const (
	idleTick  = 250 * time.Millisecond
	idleTicks = 4
)

// Director takes a simulated hub's order out of its hands. Its methods are
// called by the baton's holder.
type Director interface {
	// Pick chooses which of n ready jobs runs next.
	Pick(n int) int
	// Step is told who runs next, and what that greenlet last waited for; t is
	// nil for a callback. failed says that Run is already bound to fail. An error
	// stops the hub, or abandons its shutdown.
	Step(t *Task, reason string, failed bool) error
}

// Director returns the director of t's hub, or nil.
func (t *Task) Director() Director {
	if h := t.Hub(); h != nil {
		return h.config.Director
	}
	return nil
}

// direct brings the director's choice to the front of the ready queue. Callbacks
// are never chosen out of turn, since Post promises their order.
func (h *Hub) direct() {
	front := h.ready.At(0)
	if front.task != nil && h.ready.Len() > 1 {
		if chosen := h.ready.At(h.config.Director.Pick(h.ready.Len())); chosen.task != nil {
			*front, *chosen = *chosen, *front
		}
	}
	h.step(front.task)
	if !h.micro.throttled {
		h.pass = 1 // the next choice is among everything that is ready by then
	}
}

func (h *Hub) step(t *Task) {
	reason := ""
	if t != nil {
		if t.haltIfDown(); t.Dead() {
			return // killed before its start
		}
		reason = t.reason
	}
	if err := h.config.Director.Step(t, reason, h.closing.Load() && h.hasFailed()); err != nil {
		if h.closing.Load() {
			h.abandon()
		}
		h.Stop(err)
	}
}

func (h *Hub) hasFailed() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.failure != nil || h.late != nil || h.main.Err() != nil
}

// idleWatch finds the deadlocks that a simulated hub takes for a wait on the
// outside world, as it does under a context, a Hold or a server's own waits.
type idleWatch struct {
	switches uint64
	ticks    int
}

// tick is called from outside the hub. It leaves one that is awake undisturbed.
func (w *idleWatch) tick(h *Hub) {
	switches := h.gauges.switches.Load()
	if !h.inbox.asleep.Load() || switches != w.switches {
		*w = idleWatch{switches: switches}
		return
	}
	if w.ticks++; w.ticks%idleTicks != 0 {
		return
	}
	_ = h.Post(func() { // a closed hub, which refuses this, has its grace period
		if !h.closing.Load() && h.switches == switches && h.ready.Len() == 0 && h.idle.working == 0 && h.timers.len() == 0 {
			h.Stop(fmt.Errorf("%w, and nothing outside the simulation has for %v of real time:%s", ErrDeadlock, idleTicks*idleTick, h.describeTasks()))
		}
	})
}
