package sched

import (
	"fmt"
	"slices"
	"strings"
)

// mostDescribed keeps a report on a large hub readable.
const mostDescribed = 50

// describeTasks lists the living greenlets, a line each, from any goroutine.
func (h *Hub) describeTasks() string {
	h.mu.Lock()
	tasks := slices.Collect(h.tasks.All())
	h.mu.Unlock()

	var lines strings.Builder
	for _, t := range tasks[:min(len(tasks), mostDescribed)] {
		fmt.Fprintf(&lines, "\n\t%s: %s", t, t.activity())
	}
	if more := len(tasks) - mostDescribed; more > 0 {
		fmt.Fprintf(&lines, "\n\tand %d more", more)
	}
	return lines.String()
}

func (t *Task) activity() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.life.Load() == unstarted {
		return "not started"
	}
	if status := t.wait.Load() & statusMask; status == parked || status == shielded {
		return "waiting in " + t.reason
	}
	if t.inRuntime.Load() {
		return "waiting in Go's runtime, as for a channel, a lock or time.Sleep; watch greenlet.Context() there"
	}
	return "running or ready to"
}

// String names t in reports: its id, and its name if it has one.
func (t *Task) String() string { return describeGreenlet(t.id, t.Name()) }

func describeGreenlet(id uint64, name string) string {
	if name != "" {
		return fmt.Sprintf("greenlet %d %q", id, name)
	}
	return fmt.Sprintf("greenlet %d", id)
}

// ID returns t's number in its hub, counted from 1 in spawn order.
func (t *Task) ID() uint64 { return t.id }
