package core

import (
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/base/timerheap"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// This file holds what a hub shows to its seams. Switches, Ready and Posted are for the
// baton's holder. Any goroutine may call the rest.

// Switches counts the times that a greenlet has been started or resumed.
func (h *Hub) Switches() uint64 { return h.switches }

// Ready returns the length of the ready queue.
func (h *Hub) Ready() int { return h.ready.Len() }

// Posted counts the jobs that have come from outside the hub.
func (h *Hub) Posted() int { return h.inbox.taken }

// Asleep reports whether the hub is waiting for something to happen.
func (h *Hub) Asleep() bool { return h.inbox.asleep.Load() }

// Holder returns the id of the goroutine that has the baton.
func (h *Hub) Holder() int64 { return h.holder.Load() }

// Timers returns the hub's timers, to be counted.
func (h *Hub) Timers() *timerheap.Heap { return &h.timers }

// Ledger returns the failures that nobody has seen yet.
func (h *Hub) Ledger() *fault.Ledger { return &h.ledger }

// SetAsked says whether Observer.Asked is due, and returns whether it was.
func (h *Hub) SetAsked(asked bool) bool { return h.asked.Swap(asked) }

// Living counts the greenlets that have not ended.
func (h *Hub) Living() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.living
}

// Tasks returns the living greenlets in spawn order, and then the adopted if asked.
func (h *Hub) Tasks(adopted bool) []*Task {
	h.mu.Lock()
	defer h.mu.Unlock()
	tasks := slices.Collect(h.tasks.All())
	if adopted {
		return slices.AppendSeq(tasks, h.adopted.All())
	}
	return tasks
}

// State is what a greenlet is doing.
type State struct {
	Func             func() error
	Runner           int64 // what Holder is while it runs; zero while it has no goroutine
	Started, Waiting bool
	Working          bool   // it waits for work that it has given to a goroutine
	Reason           string // what it last parked for; empty in a native wait
}

// State describes t.
func (t *Task) State() State {
	t.mu.Lock()
	defer t.mu.Unlock()
	status := t.wait.Load() & statusMask
	s := State{Func: t.fn, Runner: t.runner.Load(), Started: t.life.Load() != unstarted, Reason: t.reason}
	s.Waiting = status == parked || status == shielded
	s.Working = s.Waiting && t.forWork
	// A native wait counts once the baton has moved on, which also publishes what t wrote before it.
	if t.hub.baton.InNativeWait(t) && t.hub.Holder() != s.Runner {
		s.Waiting = true
		s.Reason = ""
	}
	return s
}

// Request is what a server's greenlet is serving.
type Request interface {
	// Describe names it in reports, to any goroutine. atRest says that its handler cannot run meanwhile.
	Describe(atRest bool) string
}

// NewRequest is NewTask for a greenlet that serves r.
func (h *Hub) NewRequest(r Request, fn func() error) *Task {
	both := new(struct { // one allocation, since such a task always has extras
		task   Task
		extras extras
	})
	t := &both.task
	both.extras.init(t)
	both.extras.request = r
	t.optional.Store(&both.extras)
	h.initTask(t, fn)
	return t
}

// Request returns what NewRequest was given, or nil.
func (t *Task) Request() Request { return t.readExtras().request }

// ParkedAt returns roughly when t began to wait, for a caller who knows that t cannot resume.
func (t *Task) ParkedAt() time.Time { return t.hub.epoch.Add(t.parkedAt) }
