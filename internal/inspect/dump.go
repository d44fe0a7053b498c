package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/greenhub/greenhub/internal/core"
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

// Describe lists the living greenlets, a line each.
func (in *Inspector) Describe() string {
	const most = 50 // keeps a report on a large hub readable
	var lines strings.Builder
	tasks := in.hub.Tasks(false)
	for _, t := range tasks[:min(len(tasks), most)] {
		activity := "running or ready to"
		switch s := t.State(); {
		case !s.Started:
			activity = "not started"
		case s.Waiting:
			activity = "waiting in " + cmp.Or(s.Reason, "Go's runtime, as for a channel, a lock or time.Sleep; watch greenlet.Context() there")
		}
		fmt.Fprintf(&lines, "\n\t%s: %s", t, activity)
	}
	if more := len(tasks) - most; more > 0 {
		fmt.Fprintf(&lines, "\n\tand %d more", more)
	}
	return lines.String()
}
