package runtime

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/explore"
)

// Whole is for a run that is all there is to its process. The zero value is for any other.
type Whole struct {
	// TimeLimit is the most virtual time that the run may take, or zero.
	TimeLimit time.Duration
	// End is called, in the real world, in place of the hub's shutdown. It must end the process.
	End func(err error)
	// Refused is told of each call that a simulation cannot make. Differs is told of the first that it
	// makes differently, so that a failure may prove nothing.
	Refused, Differs func(reason string)

	ticks int64 // how many nanoseconds the program's clocks are ahead of the hub's
}

// tick follows a reading of the clock. On Linux no two are the same, and ordinary tests count on that.
func (whole *Whole) tick() {
	if whole.End != nil {
		whole.ticks++
	}
}

// align rounds a timer's duration up to a microsecond, so that ticks do not part timers that were meant to coincide.
func (whole *Whole) align(d time.Duration) time.Duration {
	if whole.End == nil || d < time.Microsecond {
		return d
	}
	return max(d, (d + time.Microsecond - 1).Truncate(time.Microsecond)) // the sum may overflow
}

// An Exit is a call of os.Exit in such a run.
type Exit struct {
	Code  int
	Stack explore.Stack
}

func (e *Exit) Error() string { return fmt.Sprintf("os.Exit(%d) was called:%s", e.Code, e.Stack) }

// Current returns the World that the caller runs in.
func Current() *World { return core.CurrentHub().World().(*World) }

// SetWhole makes the run, which has Freedom, such a one.
func (w *World) SetWhole(whole Whole) { w.whole = whole }

// Deadline returns when the run reaches its TimeLimit, or zero if it has none.
func (w *World) Deadline() time.Time {
	if w.whole.TimeLimit == 0 {
		return time.Time{}
	}
	return w.epoch.Add(w.whole.TimeLimit)
}

func (whole *Whole) endIfStopping(w *World) {
	if whole.End != nil && w.hub.Stopping() {
		native.Hide()
		whole.End(w.hub.Failure())
	}
}

// Refuse is told that the caller has been refused what it asked for.
func (w *World) Refuse() {
	if refused := w.whole.Refused; refused != nil {
		refused("a simulation cannot make " + explore.CallersStack().Call())
	}
}

// doubtExhaustion is told that the run has reached a limit. It may be a stress test that a timer would have ended.
func (w *World) doubtExhaustion(limit string) {
	if differs := w.whole.Differs; differs != nil && w.hub.Timers().Len() > 0 {
		differs("it is still busy after " + limit + ", with a timer yet to fire; raise -steps")
	}
}

// Refused is Refuse for the patched runtime, whose one refusal is to start a process.
func (h *hooks) Refused() {
	h.NoteRefusal("fork/exec")
	h.world.Refuse()
}

// Differs is told that the caller has made a call which works differently here, and how.
func (h *hooks) Differs(how string) {
	if differs := h.world.whole.Differs; differs != nil {
		differs("it fails after " + explore.CallersStack().Call() + ", and " + how)
		h.world.whole.Differs = nil
	}
}
