package core

import (
	"slices"

	"github.com/greenhub/greenhub/internal/base/native"
)

// All returns the running hubs, oldest first.
func All() []*Hub { return slices.Clone(hubs.load()) }

// CurrentHub returns the hub whose baton the caller holds, or nil.
func CurrentHub() *Hub { return hubs.current() }

// Current returns the caller's Task: a greenlet, the stand-in for a hub's
// callbacks, or a guest. It is nil on a plain goroutine in no cancel scope.
func Current() *Task {
	if h := CurrentHub(); h != nil {
		return h.running
	}
	return guests.current()
}

// Take records that the calling goroutine holds the baton, to run t, or callbacks if t is nil.
func (h *Hub) Take(t *Task) { h.Give(t, native.ID()) }

// Resume is Take for a greenlet that has run before, whose goroutine is known.
func (h *Hub) Resume(t *Task) { h.setHolder(t, t.runner.Load()) }

// Give is Take on behalf of the goroutine with the given id.
func (h *Hub) Give(t *Task, id int64) {
	if t == nil {
		t = &h.callbacks
	}
	h.setHolder(t, id)
}

func (h *Hub) setHolder(t *Task, id int64) {
	h.running = t
	if h.holder.Load() != id { // a load costs much less than a store
		h.holder.Store(id)
	}
}

// Running returns who has the baton, or last had it.
func (h *Hub) Running() *Task { return h.running }

// Held reports whether the caller, who may be any goroutine, holds h's baton.
func (h *Hub) Held() bool { return h.holder.Load() == native.ID() }

func newGuest() *Task { return &Task{kind: guest, carrier: make(chan struct{}, 1)} }

// enterGuest is Current, except that a plain goroutine has a Task until leave.
func enterGuest() (t *Task, leave func()) {
	t = Current()
	if t != nil {
		return t, func() {}
	}
	t = newGuest()
	return t, guests.enter(t)
}
