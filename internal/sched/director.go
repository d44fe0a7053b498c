package sched

// Director takes a simulated hub's order out of its hands. Its methods are
// called by the baton's holder.
type Director interface {
	// Pick chooses which of n ready jobs runs next.
	Pick(n int) int
	// Step is told who runs next, and what that greenlet last waited for; t is
	// nil for a callback. An error stops the hub, or abandons its shutdown.
	Step(t *Task, reason string) error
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
		reason = t.reason
	}
	if err := h.config.Director.Step(t, reason); err != nil {
		if h.closing.Load() {
			h.abandoned.Store(true)
		}
		h.Stop(err)
	}
}
