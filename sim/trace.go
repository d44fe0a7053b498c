package sim

import (
	"fmt"
	"io"
	"syscall"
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
	network.Event     // for a step, Text is what the greenlet last waited for
	Number        int // counts the run's events from 1
	Step          int
	At            time.Duration
	Resumes       bool   // it is a step
	Greenlet      uint64 // zero for a callback
	Name          string
}

func (e event) String() string { return fmt.Sprintf("step %d at %v: %s", e.Step, e.At, e.what()) }

// print passes by os.Stdout, whose lock the caller may have.
func (e event) print() {
	native.Hide()
	defer native.Reveal()
	_, _ = syscall.Write(syscall.Stdout, fmt.Appendln(nil, e))
}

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
	replay         explore.Replay
	err            error
	Events         []event        // all of them, if they were kept
	Faults         explore.Faults // those that Chaos has caused
	AtFailure      evidence
	failedTestHere bool // the test has failed in this process, so every later run would seem to

	// These are of a run in a process of its own.
	output  string
	skipped bool
}

// evidence is what a run knew when it failed.
type evidence struct {
	Last       []event
	LeadUp     []event // nil unless there had been a fault
	PowerCut   bool
	StrictLoss bool // something had been lost that the ext4-like disk would have kept
}

// trace holds a run's events: all of them, or only the last.
type trace struct {
	complete    bool
	out         io.Writer // if not nil, it gets every event
	printsHosts bool      // the lines of every host but main go to the standard output

	mu        native.Mutex // a run that overstays its shutdown may still be adding
	events    ring.Queue[event]
	unwritten []event // those that out has yet to get
	count     int
	leadUp    leadUp
	atFailure *evidence // nil until the run fails
}

func (t *trace) add(e event) {
	if t.printsHosts && e.Log && e.Host != network.MainHost {
		e.print()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.out != nil {
		t.unwritten = append(t.unwritten, e)
	}
	// A line is noted while its writer has the lock of a file, and out may lead to that file.
	if !e.Log {
		t.flush()
	}
	t.count++
	e.Number = t.count
	t.leadUp.add(e)
	if t.complete {
		t.events.Push(e)
	} else {
		keep(&t.events, e, eventsShown)
	}
}

// flush needs t.mu.
func (t *trace) flush() {
	for _, e := range t.unwritten {
		native.Hide() // the writer is in the real world
		_, _ = fmt.Fprintln(t.out, e)
		native.Reveal()
	}
	t.unwritten = t.unwritten[:0]
}

// markFailure keeps the shutdown from crowding out the events that led to it.
func (t *trace) markFailure() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.atFailure == nil {
		t.atFailure = &evidence{latest(&t.events, eventsShown), t.leadUp.events(), t.leadUp.powerCut, t.leadUp.strictLoss}
	}
}

// outcome returns what is left of a run that has ended with err.
func (t *trace) outcome(err error) outcome {
	if err != nil {
		t.markFailure() // if it failed only at its very end
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flush()
	o := outcome{err: err}
	if t.atFailure != nil {
		o.AtFailure = *t.atFailure
	}
	if t.complete {
		o.Events = latest(&t.events, t.events.Len())
	}
	return o
}

func lastLines(events []event) []string { return lines(events[max(0, len(events)-eventsShown):]) }

func lines(events []event) (lines []string) {
	for _, e := range events {
		lines = append(lines, e.String())
	}
	return lines
}
