package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/inspect/traceback"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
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
	ID             uint64
	Name           string
	Parent         uint64
	Route          string
	State          string
	Reason         string
	Since          time.Time
	Cancelled      string
	CancelledSince time.Time
	Location       string
	Call           string
	Cure           string
	Stack          string
}

func (info *GreenletInfo) nativeWait() nativeWait {
	return nativeWait{info.Reason, info.Location, info.Call}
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

// Greenlets describes the living greenlets, from any goroutine.
func (in *Inspector) Greenlets() []GreenletInfo {
	infos := in.describeAll(in.hub.Tasks(true), everyStack)
	slices.SortFunc(infos, func(a, b GreenletInfo) int { return cmp.Compare(a.ID, b.ID) })
	return infos
}

func everyStack(GreenletInfo) bool { return true }

// mayWaitNatively reports whether only the stack can say what the greenlet waits for.
func mayWaitNatively(info GreenletInfo) bool {
	mayBeLooping := native.Patch != nil && info.State == StateReady && !info.CancelledSince.IsZero()
	return info.State == StateWaiting && info.Reason == "" || mayBeLooping
}

// describeAll describes each of tasks. It takes their stacks if any of them needs that.
func (in *Inspector) describeAll(tasks []*core.Task, needsStack func(GreenletInfo) bool) []GreenletInfo {
	// The hub halts at its next switch, so states and stacks agree, and no
	// coroutine is reused between the two.
	in.probe.gate.Lock()
	in.hub.SetAsked(true)
	infos, notes := make([]GreenletInfo, len(tasks)), make([]note, len(tasks))
	for i, t := range tasks {
		infos[i] = describe(t)
		notes[i] = note{runner: t.State().Runner, looping: t.WaitedAgain(), abortable: t.InAbortableCall()}
		infos[i].CancelledSince, notes[i].cause = t.Cancellation()
	}
	in.addRoutes(tasks, infos)
	var stacks traceback.Snapshot
	if slices.ContainsFunc(infos, needsStack) {
		stacks = traceback.Capture()
	}
	in.probe.gate.Unlock()

	goroutines := stacks.ByID()
	for i, n := range notes {
		infos[i].complete(n, goroutines[native.Goroutine(n.runner)])
	}
	return infos
}

// A note is what is read of a greenlet while the hub is halted, to be put into words afterwards.
type note struct {
	runner    int64
	cause     error // of its cancellation
	looping   bool  // it has begun a native wait since
	abortable bool  // the cancellation will end the call that it is in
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

// addRoutes is for a caller who holds the gate of the raised probe. Only the baton's holder can
// run meanwhile, and work off the hub. So a request is at rest unless one of those belongs to it.
func (in *Inspector) addRoutes(tasks []*core.Task, infos []GreenletInfo) {
	active := map[*core.Task]bool{}
	holder := in.hub.Holder()
	for _, t := range in.hub.Tasks(true) {
		state := t.State()
		if state.Working || state.Runner == holder && !state.Waiting {
			for above := t; above != nil && !active[above]; above = above.Parent() {
				active[above] = true
			}
		}
	}
	for i, t := range tasks {
		if request := t.Request(); request != nil {
			infos[i].Route = request.Describe(infos[i].State == StateWaiting && !active[t])
		}
	}
}

// complete adds what n and the stack of the greenlet's goroutine say.
func (info *GreenletInfo) complete(n note, g traceback.Goroutine) {
	info.Stack = g.Stack
	if n.cause != nil {
		info.Cancelled = fmt.Sprint(n.cause) // which survives a panic in its Error method
	}
	if !mayWaitNatively(*info) {
		return
	}
	if info.State == StateWaiting {
		info.Reason = g.Status
	}
	wait, found := findNativeWait(g, n.looping)
	if !found || info.State == StateReady && !n.looping {
		return
	}
	info.Reason, info.Location, info.Call = wait.reason, wait.location, wait.call
	if n.cause != nil && !n.abortable {
		info.Cure = wait.cure()
	}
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
