package sched

import (
	"cmp"
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/traceback"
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
func (h *Hub) Greenlets() []GreenletInfo {
	// The hub halts at its next switch, so states and stacks agree, and no
	// coroutine is reused between the two.
	h.probe.gate.Lock()
	h.probe.raised.Store(true)
	tasks := h.livingTasks()
	infos, runners := make([]GreenletInfo, len(tasks)), make([]int64, len(tasks))
	for i, t := range tasks {
		infos[i], runners[i] = t.info(), t.runnerID.Load()
	}
	stacks := traceback.Capture()
	h.probe.gate.Unlock()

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

// livingTasks includes the greenlets that go statements made.
func (h *Hub) livingTasks() []*Task {
	h.mu.Lock()
	defer h.mu.Unlock()
	tasks := slices.AppendSeq(make([]*Task, 0, h.living), h.tasks.All())
	if h.patched != nil {
		tasks = slices.AppendSeq(tasks, h.patched.goroutines.All())
	}
	return tasks
}

// info is for a caller who holds the gate of the raised probe.
func (t *Task) info() GreenletInfo {
	t.mu.Lock()
	defer t.mu.Unlock()
	info := GreenletInfo{ID: t.id, Name: t.Name(), State: StateReady}
	if parent := t.Parent(); parent != nil {
		info.Parent = parent.id
	}
	switch status := t.wait.Load() & statusMask; {
	case t.life.Load() == unstarted:
		info.State = StateUnstarted
	case status == parked || status == shielded:
		info.Reason = t.reason
		fallthrough
	case t.inRuntime.Load():
		info.State, info.Since = StateWaiting, t.hub.epoch.Add(t.parkedAt)
	case t.runnerID.Load() == t.hub.holder.Load():
		info.State = StateRunning
	}
	return info
}
