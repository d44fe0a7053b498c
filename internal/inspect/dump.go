package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/fault"
	"github.com/greenhub/greenhub/internal/inspect/traceback"
	"github.com/greenhub/greenhub/internal/native"
)

// The values of GreenletInfo.State.
const (
	StateUnstarted = "not started"
	StateReady     = "ready"
	StateRunning   = "running"
	StateWaiting   = "waiting"
)

// mostDescribed keeps a report on a large hub readable.
const mostDescribed = 50

// GreenletInfo is one greenlet in a dump. Package hub documents it.
type GreenletInfo struct {
	ID     uint64
	Name   string
	Parent uint64
	State  string
	Reason string
	Since  time.Time
	Stack  string
}

// Greenlets describes the living greenlets, from any goroutine.
func (in *Inspector) Greenlets() []GreenletInfo {
	// The hub halts at its next switch, so states and stacks agree, and no
	// coroutine is reused between the two.
	in.probe.gate.Lock()
	in.hub.SetAsked(true)
	tasks := in.hub.Tasks(true)
	infos, runners := make([]GreenletInfo, len(tasks)), make([]int64, len(tasks))
	for i, t := range tasks {
		infos[i], runners[i] = describe(t), t.State().Runner
	}
	stacks := traceback.Capture()
	in.probe.gate.Unlock()

	goroutines := stacks.ByID()
	for i := range infos {
		info, g := &infos[i], goroutines[native.Goroutine(runners[i])]
		info.Stack = g.Stack
		if info.State == StateWaiting && info.Reason == "" {
			info.Reason = g.Status
		}
	}
	slices.SortFunc(infos, func(a, b GreenletInfo) int { return cmp.Compare(a.ID, b.ID) })
	return infos
}

// describe is for a caller who holds the gate of the raised probe.
func describe(t *core.Task) GreenletInfo {
	info := GreenletInfo{ID: t.ID(), Name: t.Name(), State: StateReady}
	if parent := t.Parent(); parent != nil {
		info.Parent = parent.ID()
	}
	switch state := t.State(); {
	case !state.Started:
		info.State = StateUnstarted
	case state.Waiting:
		info.State, info.Reason, info.Since = StateWaiting, state.Reason, t.ParkedAt()
	case state.Runner == t.Hub().Holder():
		info.State = StateRunning
	}
	return info
}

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
func (in *Inspector) Describe() string {
	var lines strings.Builder
	tasks := in.hub.Tasks(false)
	for _, t := range tasks[:min(len(tasks), mostDescribed)] {
		activity := "running or ready to"
		switch s := t.State(); {
		case !s.Started:
			activity = "not started"
		case s.Waiting:
			activity = "waiting in " + cmp.Or(s.Reason, "Go's runtime, as for a channel, a lock or time.Sleep; watch greenlet.Context() there")
		}
		fmt.Fprintf(&lines, "\n\t%s: %s", t, activity)
	}
	if more := len(tasks) - mostDescribed; more > 0 {
		fmt.Fprintf(&lines, "\n\tand %d more", more)
	}
	return lines.String()
}
