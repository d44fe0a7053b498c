package runtime

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/explore"
)

// Freedom asks for a run in which goroutines are switched as ordinary Go may switch them.
type Freedom struct {
	Replay explore.Replay
	Random *rand.Rand // for the strategy

	// InStandard allows switches inside the standard library. What that does on first use would make a
	// process's later runs differ from its first, so it is for a process that makes only one.
	InStandard bool
	// MomentLimit is how many points and waits the run may have. Beyond it, it fails with Endless.
	MomentLimit int
	Endless     error
}

// freedom is the state of such a run.
type freedom struct {
	Freedom
	explorer  *explore.Explorer
	ready     *ring.Queue[core.Job] // the hub's
	exhausted bool
}

// Free gives the run, which has not begun, that freedom.
func (w *World) Free(f Freedom) {
	explorer := explore.New(w.hub, f.Replay.Seed, f.Random, f.Replay.Plan, f.MomentLimit, label)
	w.freedom = &freedom{Freedom: f, explorer: explorer}
	w.hooks.place = explorer.Place
	w.Chooser = explorer.Choose
	w.network.SetChance(rand.New(source{&w.hooks.chance, networkStream}), explorer.Allows, w.atSocket)
}

// label names a goroutine in a story or a verdict.
func label(t *core.Task, last explore.Site) string {
	mark, started := t.Carrier().(native.Handle)
	switch {
	case t.Name() == "main":
		return "the main goroutine"
	case !started || t.State().Func != nil:
		return t.String()
	}
	return fmt.Sprintf("goroutine %d (%s)", t.ID(), explore.Origin(native.PatchSimulator().Creator(mark), last))
}

// Point reports whether the caller, which is at a point, is to give way. stack has its return addresses.
func (h *hooks) Point(kind int, object uintptr, stack []uintptr) (giveWay bool) {
	site, ok := explore.FindSite(explore.PointKind(kind), stack, h.world.freedom.InStandard)
	return ok && h.world.atPoint(site, object)
}

// atSocket is Point for a call on a socket.
func (w *World) atSocket(call string) (giveWay bool) {
	return w.atPoint(explore.CallersSite("a socket's "+call), 0)
}

func (w *World) atPoint(site explore.Site, object uintptr) (giveWay bool) {
	if t := w.hub.Running(); !t.IsGreenlet() || t.Dead() {
		return false
	}
	f := w.freedom
	w.hub.Collect()
	w.hooks.polls = 0 // the explorer deals with a goroutine that spins on points
	return f.explorer.AtPoint(site, object, f.ready) || f.explorer.Moments() > f.MomentLimit
}

// beginChoice lets time pass before a choice, if the explorer says so, and ends a run that is too long.
func (w *World) beginChoice(ready *ring.Queue[core.Job]) {
	f := w.freedom
	f.ready = ready
	if ready.Len() == 0 {
		return
	}
	w.Preempted = f.explorer.GaveWay()
	if delay := f.explorer.BeginChoice(); delay > 0 {
		w.Advance(delay)
		w.hub.Poll(0)
	}
	if f.explorer.Moments() > f.MomentLimit && !f.exhausted {
		f.exhausted = true
		w.FailAtLimit(fmt.Sprint(f.MomentLimit, " synchronisations"))
		w.HaltAll(everyone) // a kill does not end a loop of atomics
	}
}

// FailAtLimit fails a run with Freedom that has reached a limit, such as "1000 steps".
func (w *World) FailAtLimit(limit string) {
	w.doubtExhaustion(limit)
	w.fail(fmt.Errorf("%w: %s in %v of virtual time", w.freedom.Endless, limit, w.hub.Elapsed()), "no end")
}

// Idle passes d, unless that is beyond the run's limit.
func (w *World) Idle(d time.Duration) {
	if w.freedom != nil {
		w.freedom.explorer.Idle()
	}
	if limit := w.whole.TimeLimit; limit > 0 && w.hub.Elapsed()+d > limit {
		symptom := "timeout at " + w.look(w.hub.Tasks(true)).lines()
		w.fail(fmt.Errorf("the test timed out after %v of virtual time", limit), symptom)
		return
	}
	w.Schedule.Idle(d)
}
