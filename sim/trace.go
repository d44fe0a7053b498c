package sim

import (
	"fmt"
	"io"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sim/explore"
	"github.com/greenhub/greenhub/internal/sim/network"
)

// eventsShown is how many of its last events a failure reports.
const eventsShown = 30

// event is a step, or something that happened during one. It is formatted only
// if someone looks.
type event struct {
	network.Event // for a step, Text is what the greenlet last waited for
	Step          int
	At            time.Duration
	Resumes       bool   // it is a step
	Greenlet      uint64 // zero for a callback
	Name          string
}

func (e event) String() string { return fmt.Sprintf("step %d at %v: %s", e.Step, e.At, e.what()) }

func (e event) what() string {
	if !e.Resumes {
		return e.Describe()
	}
	what := fmt.Sprintf("run greenlet %d", e.Greenlet)
	if e.Greenlet == 0 {
		what = "run a callback"
	}
	if e.Name != "" {
		what += fmt.Sprintf(" %q", e.Name)
	}
	if e.Host != network.MainHost {
		what += " on " + e.Host
	}
	if e.Text != "" {
		what += ", last parked in " + e.Text
	}
	return what
}

// outcome is what is left of a run.
type outcome struct {
	explore.Course // zero without WithPreemption
	seed           uint64
	err            error
	Events         []event // all of them, if they were kept
	BeforeFailure  []event

	// These are of a run in a process of its own.
	output  string
	skipped bool
}

// trace holds a run's events: all of them, or only the last.
type trace struct {
	complete bool
	out      io.Writer

	mu        native.Mutex // a run that overstays its shutdown may still be adding
	events    ring.Queue[event]
	atFailure []event // the last events before the run failed; nil until then
}

func (t *trace) add(e event) {
	if t.out != nil {
		native.Hide() // the writer is in the real world
		_, _ = fmt.Fprintln(t.out, e)
		native.Reveal()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.complete && t.events.Len() == eventsShown {
		t.events.Pop()
	}
	t.events.Push(e)
}

// markFailure keeps the shutdown from crowding out the events that led to it.
func (t *trace) markFailure() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.atFailure == nil {
		t.atFailure = t.last(eventsShown)
	}
}

// outcome returns what is left of a run that has ended with err.
func (t *trace) outcome(err error) outcome {
	if err != nil {
		t.markFailure() // if it failed only at its very end
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	o := outcome{err: err, BeforeFailure: t.atFailure}
	if t.complete {
		o.Events = t.last(t.events.Len())
	}
	return o
}

func (t *trace) last(n int) []event {
	events := make([]event, min(n, t.events.Len()))
	for i := range events {
		events[i] = *t.events.At(t.events.Len() - len(events) + i)
	}
	return events
}

func lastLines(events []event) (lines []string) {
	for _, e := range events[max(0, len(events)-eventsShown):] {
		lines = append(lines, e.String())
	}
	return lines
}
