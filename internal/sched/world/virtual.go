package world

import (
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/cancel"
	"github.com/greenhub/greenhub/internal/sched/core"
)

const (
	// passesPerPoll stands in for pollInterval on a clock that stands still.
	passesPerPoll = 64
	// longestStandstill is the most real time for which virtual time stands still
	// because work is under way off the hub.
	longestStandstill = time.Second
)

// Clock is virtual time. Package hub documents it.
type Clock interface {
	Now() time.Time
	Advance(d time.Duration)
}

// Virtual is a Machine whose clock jumps to the next timer when the hub is idle.
type Virtual struct {
	Machine
	clock        Clock
	passes       int // since PollDue last reported true
	contexts     contextWatch
	nativeTimers *nativeTimers // nil unless the build is patched, and in a simulation
}

// NewVirtual returns a world on clock, for h.
func NewVirtual(h *core.Hub, config Config, clock Clock) (*Virtual, error) {
	v := &Virtual{clock: clock}
	v.contexts.wake = v.Interrupt
	return v, v.open(h, config, false) // it often has no sockets, and starts much faster without a poller
}

func (v *Virtual) Now() time.Time                  { return v.clock.Now() }
func (v *Virtual) Since(t time.Time) time.Duration { return v.clock.Now().Sub(t) }
func (v *Virtual) Virtual() bool                   { return true }

// Advance moves the clock on, although the hub is not idle. The next poll fires the timers that are due.
func (v *Virtual) Advance(d time.Duration) { v.clock.Advance(d) }

func (v *Virtual) Watch(s *cancel.Watched) (stop func()) { return v.contexts.watch(s) }

// WatchTimers returns what the patched runtime is to tell of package time's timers.
// firing reports whether one of them has fired, and has yet to wake anyone.
func (v *Virtual) WatchTimers(firing func() bool) native.TimerWatcher {
	v.nativeTimers = &nativeTimers{hub: v.hub, clock: v.clock, firing: firing}
	return v.nativeTimers
}

// PollDue asks the watched contexts before each poll that it calls for, and before
// the hub rests. So the clock never jumps past the end of a context.
func (v *Virtual) PollDue() bool {
	v.contexts.passes.Add(1)
	v.passes++
	clockMoved := v.Machine.PollDue() // a greenlet may have advanced it
	if v.hub.Ready() > 0 && v.passes < passesPerPoll && !clockMoved {
		return false
	}
	v.passes = 0
	v.hub.Take(nil)
	v.contexts.ask()
	return true
}

func (v *Virtual) Idle(d time.Duration) {
	h := v.hub
	if v.nativeTimers != nil && v.nativeTimers.stepBeforeJump(d) {
		return
	}
	if h.Working() && !h.Linger(min(d, longestStandstill)) {
		return
	}
	// The poll may itself have fired the timer that d was measured to.
	if h.Quiet() && d > 0 {
		if v.nativeTimers != nil {
			v.nativeTimers.jumped(d)
		}
		v.clock.Advance(d)
		h.Poll(0)
	}
}
