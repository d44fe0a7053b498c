package runtime

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// Goroutines that outlast main get this much virtual time to end in, or this many moments.
const (
	settleTime    = time.Minute
	settleMoments = 100_000
)

// ErrLeak is the failure of a run that leaves a goroutine blocked for good.
var ErrLeak = errors.New("goroutines were left blocked for good")

// SpareLiving has CheckLeaks overlook the goroutines that there are now.
func (w *World) SpareLiving() {
	for _, t := range w.hub.Tasks(true) {
		w.spared = max(w.spared, t.ID())
	}
}

// CheckLeaks lets the goroutines of main's host settle, and stops the run if any is blocked for good.
// That is one which waits for something that nothing running can reach, or, once nothing at all can
// run, for a lock or to send. A server that waits for work does neither. Only main may call it.
func (w *World) CheckLeaks() {
	w.whole.TimeLimit = 0
	w.settle()
	suspects := w.suspects()
	if len(suspects) == 0 || w.hub.Stopping() {
		return
	}
	native.Hide()
	defer native.Reveal()
	seen := slices.DeleteFunc(w.look(suspects), func(s sighting) bool { return s.status == "select (no cases)" })
	var marks []native.Handle
	for _, s := range seen {
		marks = append(marks, s.task.Carrier().(native.Handle))
	}
	w.hooks.forgetAddresses()
	unreachable := native.PatchSimulator().FindLeaks(marks)
	nothingRuns := w.hub.Ready() == 0 && w.hub.Timers().Len() == 0
	var leaked sightings
	for i, s := range seen {
		hasWork := native.Patch.WantsLock(marks[i]) || strings.HasPrefix(s.status, "chan send")
		if unreachable[i] || nothingRuns && hasWork {
			leaked = append(leaked, s)
		}
	}
	if len(leaked) > 0 {
		w.verdict.note("leak at " + leaked.lines())
		w.hub.Stop(fmt.Errorf("%w:%s", ErrLeak, leaked))
	}
}

// settle sleeps for ever longer, since most goroutines end at once and a few never rest.
func (w *World) settle() {
	main, explorer := w.hub.Running(), w.freedom.explorer
	lastMoment := explorer.Moments() + settleMoments
	pause := time.Millisecond
	for slept := time.Duration(0); slept < settleTime; slept += pause {
		if len(w.suspects()) == 0 || explorer.Moments() > lastMoment {
			return
		}
		pause *= 2
		if main.Sleep(pause) != nil {
			return
		}
	}
}

// suspects returns the goroutines that may be leaks. Other hosts are servers, and a shutdown kills spawned greenlets.
func (w *World) suspects() []*core.Task {
	return slices.DeleteFunc(w.hub.Tasks(true), func(t *core.Task) bool {
		return !t.Adopted() || t.Site() != nil || t.ID() <= w.spared
	})
}
