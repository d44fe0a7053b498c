package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/inspect/traceback"
	"github.com/greenhub/greenhub/internal/sched/core"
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
	waitsWithoutReason := info.State == StateWaiting && info.Reason == ""
	return waitsWithoutReason || mayBeLooping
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

// describe returns what the hub's own records say of t. The caller holds the gate of the raised probe.
func describe(t *core.Task) GreenletInfo {
	info := GreenletInfo{ID: t.ID(), Name: t.Name(), State: StateReady}
	if parent := t.Parent(); parent != nil {
		info.Parent = parent.ID()
	}
	switch state := t.State(); {
	case !state.Started:
		info.State = StateUnstarted
	case state.Waiting:
		info.State = StateWaiting
		info.Reason = state.Reason
		info.Since = t.ParkedAt()
	case state.Runner == t.Hub().Holder():
		info.State = StateRunning
	}
	return info
}

// addRoutes says which request each task serves. The caller holds the gate of the raised probe,
// so only the baton's holder and work off the hub can run meanwhile.
// A request is at rest unless one of those belongs to it.
func (in *Inspector) addRoutes(tasks []*core.Task, infos []GreenletInfo) {
	active := map[*core.Task]bool{}
	holder := in.hub.Holder()
	for _, t := range in.hub.Tasks(true) {
		state := t.State()
		running := state.Runner == holder && !state.Waiting
		if running || state.Working {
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
	woken := info.State == StateReady && !n.looping
	if !found || woken {
		return
	}
	info.Reason = wait.reason
	info.Location = wait.location
	info.Call = wait.call
	if n.cause != nil && !n.abortable {
		info.Cure = wait.cure()
	}
}
