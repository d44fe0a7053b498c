package network

import (
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// haltedTasks are those of crashed hosts whose goroutines cannot be disposed of. They
// stay parked until every other greenlet has ended, and then unwind, so as not to leak.
type haltedTasks struct {
	woken     map[*core.Task]bool // for each halted task, whether it has been woken since
	order     []*core.Task
	unwinding bool
}

// HaltAll halts the chosen greenlets.
func (s *Schedule) HaltAll(chosen func(*core.Task) bool) {
	for _, t := range s.hub.Tasks(true) {
		if chosen(t) {
			s.Halt(t)
		}
	}
}

// Halt ends t with no more of its code run. If t is the caller, StopIfHalted must follow.
func (s *Schedule) Halt(t *core.Task) {
	if t.Dead() || !t.Halt() {
		return
	}
	h := &s.halted
	switch {
	case h.unwinding: // it unwinds with the others
	case s.Dispose != nil:
		s.Dispose(t)
	default:
		if h.woken == nil {
			h.woken = map[*core.Task]bool{}
		}
		h.woken[t] = false
		h.order = append(h.order, t)
	}
}

// StopIfHalted does not return if the calling greenlet has just crashed its own host.
func (s *Schedule) StopIfHalted() {
	switch t := s.hub.Running(); {
	case !t.Dead():
	case s.Dispose != nil:
		native.PatchSimulator().Vanish()
	default:
		t.GiveWay()
	}
}

// holdsBack reports whether t, which is next, must not run.
func (s *Schedule) holdsBack(t *core.Task) bool {
	if t.Site().IsDown() {
		s.Halt(t) // it was started there since the crash
	} else if s.Busy(t) {
		host := s.busy[t.Site()]
		host.waiting = append(host.waiting, t)
		return true
	}
	_, halted := s.halted.woken[t]
	if halted {
		s.halted.woken[t] = true
	}
	return halted
}

// PollDue also lets the halted tasks unwind, once they are all that is left.
func (s *Schedule) PollDue() bool {
	h := &s.halted
	onlyHaltedLeft := len(h.order) > 0 && s.hub.Stopping() && s.hub.Living() == len(h.order)
	if onlyHaltedLeft {
		for _, t := range h.order {
			if h.woken[t] {
				s.hub.Push(core.Job{Task: t})
			}
		}
		*h = haltedTasks{unwinding: true}
	}
	return s.virtual.PollDue()
}
