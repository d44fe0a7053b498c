package world

import (
	"time"

	"github.com/greenhub/greenhub/internal/cancel"
	"github.com/greenhub/greenhub/internal/core"
)

const (
	// passesPerPoll stands in for pollInterval on a clock that stands still.
	passesPerPoll = 64
	// offloadPatience is the most real time for which virtual time stands still
	// because work is under way off the hub.
	offloadPatience = time.Second
)

// Clock is virtual time. Package hub documents it.
type Clock interface {
	Now() time.Time
	Advance(d time.Duration)
}

// Virtual is a Machine whose clock jumps to the next timer when the hub is idle.
type Virtual struct {
	Machine
	clock    Clock
	passes   int // since the last poll
	contexts contextWatch
}

// NewVirtual returns a world on clock, for h. goroutines counts those that h's baton has started.
func NewVirtual(h *core.Hub, config Config, clock Clock, goroutines func() uint64) (*Virtual, error) {
	v := &Virtual{clock: clock, contexts: contextWatch{hub: h, goroutines: goroutines}}
	return v, v.open(h, config, false) // it often has no sockets, and starts much faster without a poller
}

func (v *Virtual) Now() time.Time                  { return v.clock.Now() }
func (v *Virtual) Since(t time.Time) time.Duration { return v.clock.Now().Sub(t) }
func (v *Virtual) Virtual() bool                   { return true }

func (v *Virtual) Watch(s *cancel.Watched) (stop func()) { return v.contexts.watch(s) }

func (v *Virtual) PollDue() bool {
	v.hub.Take(nil)
	v.contexts.check()
	v.passes++
	return v.passes >= passesPerPoll || v.Machine.PollDue() // a greenlet may have moved the clock
}

func (v *Virtual) Dispatch(now time.Duration) {
	v.passes = 0
	v.Machine.Dispatch(now)
}

func (v *Virtual) Idle(d time.Duration) {
	h := v.hub
	if h.Working() && !h.Linger(min(d, offloadPatience)) {
		return
	}
	// The poll may itself have fired the timer that d was measured to.
	if h.Quiet() && d > 0 {
		v.clock.Advance(d)
		h.Poll(0)
	}
}
