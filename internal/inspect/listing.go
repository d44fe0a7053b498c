package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/inspect/traceback"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// mostDescribed keeps a report on a large hub readable.
const mostDescribed = 50

// Deadlock returns the error for a hub that nothing can wake. For a sealed one, whose
// greenlets mostly wait in Go's own ways, it has their stacks.
func (in *Inspector) Deadlock() error {
	if !in.hub.Config().Sealed {
		return fmt.Errorf("%w; if a plain goroutine will, say so with Hub.Hold:%s", fault.ErrDeadlock, in.Describe())
	}
	return fmt.Errorf("%w, and nothing outside a simulation may; %s", fault.ErrDeadlock, in.Stacks())
}

// Stacks lists the first living greenlets with their stacks, for the baton's holder.
func (in *Inspector) Stacks() string {
	var stacks strings.Builder
	tasks, goroutines := in.hub.Tasks(true), traceback.Capture().ByID()
	for _, t := range tasks[:min(len(tasks), mostDescribed)] {
		fmt.Fprintf(&stacks, "\n\n%s: %s", t, strings.TrimSpace(goroutines[native.Goroutine(t.State().Runner)].Stack))
	}
	return fmt.Sprintf("of %d greenlets:%s", len(tasks), &stacks)
}

// Describe lists the living greenlets, a line each.
func (in *Inspector) Describe() string { return in.List(in.hub.Tasks(false)) }

// List is Describe for some of the hub's greenlets. Those that are stuck come first, in one line for each wait.
func (in *Inspector) List(tasks []*core.Task) string {
	if len(tasks) == 0 {
		return ""
	}
	var stuck, others []GreenletInfo
	counts := map[nativeWait]int{}
	for _, info := range in.describeAll(tasks, mayWaitNatively) {
		if info.Cure == "" {
			others = append(others, info)
			continue
		}
		if counts[info.nativeWait().place()] == 0 {
			stuck = append(stuck, info)
		}
		counts[info.nativeWait().place()]++
	}
	var lines strings.Builder
	listed := slices.Concat(stuck, others)
	for i, info := range listed[:min(len(listed), mostDescribed)] {
		who := info.title()
		if more := counts[info.nativeWait().place()] - 1; i < len(stuck) && more > 0 {
			who += fmt.Sprintf(" and %d more", more)
		}
		fmt.Fprintf(&lines, "\n\t%s: %s", who, info.activity())
	}
	if more := len(listed) - mostDescribed; more > 0 {
		fmt.Fprintf(&lines, "\n\tand %d more", more)
	}
	return lines.String()
}

// title names the greenlet in a report.
func (info *GreenletInfo) title() string {
	title := fmt.Sprint("greenlet ", info.ID)
	if info.Name != "" {
		title += fmt.Sprintf(" %q", info.Name)
	}
	if info.Route != "" {
		title += " (" + info.Route + ")"
	}
	return title
}

// activity says what the greenlet is doing, and how to make that end if it is stuck.
func (info *GreenletInfo) activity() string {
	switch {
	case info.Cure != "":
		return fmt.Sprintf("waiting in %s, which no cancellation ends; %s", info.nativeWait(), info.Cure)
	case info.State == StateWaiting:
		return fmt.Sprint("waiting in ", info.nativeWait())
	case info.State == StateUnstarted:
		return StateUnstarted
	}
	return "running or ready to"
}
