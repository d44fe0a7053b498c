package sim

import (
	"fmt"
	"io"
	"time"

	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/ring"
)

// eventsShown is how many of its last events a failure reports.
const eventsShown = 30

// event is a step, or something that happened during one. It is formatted only
// if someone looks.
type event struct {
	step     int
	at       time.Duration
	resumes  bool   // it is a step
	greenlet uint64 // zero for a callback
	name     string
	host     string // empty for main's
	text     string // for a step, what the greenlet last waited for
}

func (e event) String() string {
	what := e.text
	if e.resumes {
		what = fmt.Sprintf("run greenlet %d", e.greenlet)
		if e.greenlet == 0 {
			what = "run a callback"
		}
		if e.name != "" {
			what += fmt.Sprintf(" %q", e.name)
		}
		if e.host != "" {
			what += " on " + e.host
		}
		if e.text != "" {
			what += ", last parked in " + e.text
		}
	}
	return fmt.Sprintf("step %d at %v: %s", e.step, e.at, what)
}

// trace holds a run's events: all of them, or only the last.
type trace struct {
	complete bool
	out      io.Writer

	mu        native.Mutex // a run that overstays its shutdown may still be adding
	events    ring.Queue[event]
	atFailure []event // the last before it; nil until then
}

func (t *trace) add(e event) {
	if t.out != nil {
		_, _ = fmt.Fprintln(t.out, e)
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

// beforeFailure is for a run that has failed, if only at its very end.
func (t *trace) beforeFailure() []event {
	t.markFailure()
	return t.atFailure // never written again
}

func (t *trace) snapshot() []event {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last(t.events.Len())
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
