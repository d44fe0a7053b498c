package network

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
)

// Director is the seeded part of a simulation. The baton's holder calls it.
type Director interface {
	// Pick chooses which of n ready jobs runs next.
	Pick(n int) int
	// Step is told who runs next; t is nil for a callback. failed says that Run is
	// already bound to fail. An error stops the hub, or abandons its shutdown.
	Step(t *core.Task, failed bool) error
}

// virtual is embedded under a name that does not hide its method Virtual.
type virtual = world.Virtual

// Schedule is the world of a simulated hub: virtual time, in the order of a Director.
type Schedule struct {
	*virtual
	Director Director

	// Dispose, if set, ends a halted task's goroutine. Otherwise the task unwinds last of all.
	Dispose func(*core.Task)

	// Chooser, if set, takes the place of the Director's Pick. It returns a greenlet's place in ready.
	Chooser func(ready *ring.Queue[core.Job]) int
	// Preempted says that the last greenlet to run did not stop of its own accord.
	Preempted bool

	hub       *core.Hub
	start     time.Time // what the clock read at first
	halted    haltedTasks
	busy      map[*core.Site]*busyHost
	lateSyncs map[*core.Task]time.Duration // what each has spent of its syncGrace
	switches  atomic.Uint64
	closed    atomic.Bool
	ticker    atomic.Pointer[time.Timer]
}

// endOfTime is the last that a clock can read in nanoseconds, in the year 2262. A timer for later, such as
// one of the longest duration, means never.
var endOfTime = time.Unix(0, math.MaxInt64)

// NewSchedule returns the world for h, which it starts to watch for deadlocks.
func NewSchedule(h *core.Hub, base *world.Virtual, director Director) *Schedule {
	s := &Schedule{virtual: base, Director: director, hub: h, start: base.Now(), busy: map[*core.Site]*busyHost{}}
	h.Timers().SetHorizon(endOfTime.Sub(s.start))
	s.watchIdle(0, 0)
	return s
}

// sinceStart returns how long the run has lasted, whatever a host's clock says.
func (s *Schedule) sinceStart() time.Duration { return s.Now().Sub(s.start) }

// ScheduleOf returns the Schedule of t's hub, or nil outside a simulation.
func ScheduleOf(t *core.Task) *Schedule {
	if t.Hub() == nil {
		return nil
	}
	if s, ok := t.Hub().World().(interface{ schedule() *Schedule }); ok {
		return s.schedule()
	}
	return nil
}

func (s *Schedule) schedule() *Schedule { return s }

// Choose makes each job a pass of its own, so that the next choice is among everything
// that is ready by then. Callbacks are never chosen out of turn, since Post promises their order.
func (s *Schedule) Choose(ready *ring.Queue[core.Job]) int {
	if ready.Len() == 0 {
		return 0
	}
	front := ready.At(0)
	switch {
	case front.Task == nil:
	case s.Chooser != nil:
		for i := s.Chooser(ready); i > 0; i-- { // the others keep their order
			*ready.At(i), *ready.At(i - 1) = *ready.At(i - 1), *ready.At(i)
		}
	case ready.Len() > 1:
		if chosen := ready.At(s.Director.Pick(ready.Len())); chosen.Task != nil {
			*front, *chosen = *chosen, *front
		}
	}
	if t := front.Task; t != nil && s.holdsBack(t) {
		ready.Pop()
		return 0
	}
	s.Step(front.Task)
	return 1
}

// Step counts one step of t's, or of a callback's if t is nil.
func (s *Schedule) Step(t *core.Task) {
	if t != nil {
		if t.Dead() {
			return // killed before its start, or halted
		}
		s.switches.Add(1)
	}
	h := s.hub
	if err := s.Director.Step(t, h.Stopping() && h.Failure() != nil); err != nil {
		if h.Stopping() {
			h.Abandon()
		}
		h.Stop(err)
	}
}

func (s *Schedule) Close() {
	s.closed.Store(true)
	s.ticker.Load().Stop()
	s.virtual.Close()
}
