package runtime

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/inspect/traceback"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sim/explore"
)

// mostListed keeps a verdict on many goroutines readable.
const mostListed = 10

// testFailure begins the symptom of a test that fails by itself.
const testFailure = "failure at "

// verdict is what a run has found out about its first failure.
type verdict struct {
	symptom  string
	deadlock error // the hub's, in fewer words
}

func (v *verdict) note(symptom string) {
	if v.symptom == "" {
		v.symptom = symptom
	}
}

// HasFailed reports whether a test has failed in the run.
func (w *World) HasFailed() bool { return strings.HasPrefix(w.verdict.symptom, testFailure) }

// Course returns how a run with Freedom went, and its error, which the hub has given as err.
func (w *World) Course(err error) (explore.Course, error) {
	err = w.preferRace(err)
	if w.freedom == nil {
		return explore.Course{}, err
	}
	if err == nil {
		return w.freedom.explorer.Course(""), nil
	}
	if w.verdict.deadlock != nil && errors.Is(err, fault.ErrDeadlock) {
		err = w.verdict.deadlock
	}
	w.verdict.note("an error")
	return w.freedom.explorer.Course(w.verdict.symptom), err
}

// TestFails is told that the caller is failing a test.
func (h *hooks) TestFails() {
	if h.world.verdict.symptom != "" {
		return
	}
	// Package testing fails a test that panics, and then lets the panic go on to a verdict of its own.
	if stack := explore.CallersStack(); !stack.Panicking() {
		h.world.verdict.note(testFailure + stack.TestLine())
	}
}

// fail stops the run with err, followed by where the program's goroutines are.
func (w *World) fail(err error, symptom string) {
	w.verdict.note(symptom)
	w.hub.Stop(fmt.Errorf("%w:%s", err, w.look(w.hub.Tasks(true))))
	w.whole.endIfStopping(w)
}

// noticeDeadlock describes the goroutines of a hub that has just found itself deadlocked.
func (w *World) noticeDeadlock() {
	if w.verdict.deadlock != nil || !errors.Is(w.hub.Failure(), fault.ErrDeadlock) {
		return
	}
	blocked := w.look(w.hub.Tasks(true))
	w.verdict.note("deadlock at " + blocked.lines())
	w.verdict.deadlock = deadlockError(blocked.String())
}

type deadlockError string

func (e deadlockError) Error() string { return "deadlock: every goroutine is blocked:" + string(e) }
func (deadlockError) Unwrap() error   { return fault.ErrDeadlock }

// A sighting is where one goroutine is.
type sighting struct {
	task          *core.Task
	label, status string
	stack         explore.Stack
}

type sightings []sighting

// look returns where those of tasks are that are in the program's code.
func (w *World) look(tasks []*core.Task) (seen sightings) {
	goroutines := traceback.Capture().ByID()
	for _, t := range tasks {
		state := t.State()
		g := goroutines[native.Goroutine(state.Runner)]
		s := sighting{t, w.freedom.explorer.Label(t), g.Status, explore.StackOf(g)}
		if state.Reason != "" && state.Waiting {
			s.status = state.Reason
		} else if !state.Waiting {
			s.status = "ready"
		}
		if s.stack.Line() != "" && !s.stack.AwaitsTests() {
			seen = append(seen, s)
		}
	}
	// Those that were there before the test are seldom the ones that matter.
	firstOfTest := slices.IndexFunc(seen, func(s sighting) bool { return s.task.ID() > w.spared })
	return slices.Concat(seen[max(firstOfTest, 0):], seen[:max(firstOfTest, 0)])
}

// lines returns the program's lines that the goroutines are at, each once.
func (seen sightings) lines() string {
	var lines []string
	for _, s := range seen {
		lines = append(lines, s.stack.Line())
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), ", ")
}

// String has a paragraph for each goroutine, except for those that are where an earlier one is.
func (seen sightings) String() string {
	var distinct sightings
	alike := map[string]int{}
	for _, s := range seen {
		calls := s.stack.String()
		if alike[calls] == 0 {
			distinct = append(distinct, s)
		}
		alike[calls]++
	}
	var text strings.Builder
	for _, s := range distinct[:min(len(distinct), mostListed)] {
		fmt.Fprintf(&text, "\n  %s", s.label)
		if others := alike[s.stack.String()] - 1; others > 0 {
			fmt.Fprintf(&text, " and %d more", others)
		}
		fmt.Fprintf(&text, " [%s]:%s", s.status, s.stack)
	}
	if more := len(distinct) - mostListed; more > 0 {
		fmt.Fprintf(&text, "\n  and goroutines in %d other places", more)
	}
	return text.String()
}
