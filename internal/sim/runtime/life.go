package runtime

import (
	"unsafe"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// abandoner is something of the standard library's that a life must let go of as it ends.
type abandoner = interface{ Abandon() }

// life is what the patched standard library keeps for one life of a host.
type life struct {
	site      *core.Site
	variables variables
	locks     heldLocks
	open      list.List[abandoner] // its sockets and pipes
}

// variables are what objects of the standard library keep, each by its address.
type variables map[unsafe.Pointer]*any

func (v variables) of(owner unsafe.Pointer) *any {
	value := v[owner]
	if value == nil {
		value = new(any)
		v[owner] = value
	}
	return value
}

// life returns the caller's, which it makes on first use.
func (h *hooks) life() *life {
	site := h.site()
	if l := h.latest; l != nil && l.site == site {
		return l
	}
	l := h.lives[site]
	if l == nil {
		l = &life{site: site, variables: variables{}, locks: heldLocks{}}
		if site.IsDown() {
			return l // the caller has ended its own life, and has only a moment left
		}
		h.lives[site] = l
		h.world.network.HostOf(h.world.hub.Running()).AtEnd(func() { h.end(l) })
	}
	h.latest = l
	return l
}

// end lets go of all that l had, once its goroutines have ended.
func (h *hooks) end(l *life) {
	l.locks.abandon() // first, since a descriptor stays open while it is locked
	for first := l.open.Front(); first != nil; first = l.open.Front() {
		l.open.Remove(first)
		first.Value.Abandon()
	}
	h.dropCleanups(l.site)
	h.serials.loosen()
	delete(h.lives, l.site)
	h.latest = nil
}

// present returns the lives that there are, in the order of their hosts.
func (h *hooks) present(yield func(*life) bool) {
	for _, host := range h.world.network.Hosts() {
		if l := h.lives[host.Site()]; l != nil && !yield(l) {
			return
		}
	}
}

// NoteKey is keyOrder's, for a life whose end must then let go of the key.
func (h *hooks) NoteKey(typ any, key unsafe.Pointer) {
	h.life()
	h.keyOrder.NoteKey(typ, key)
}

// Shared returns owner's variable for this run.
func (h *hooks) Shared(owner unsafe.Pointer) *any { return h.shared.of(owner) }

// Local returns owner's variable for the caller's life.
func (h *hooks) Local(owner unsafe.Pointer) *any { return h.life().variables.of(owner) }

// AtEnd arranges for leftover.End to be called once every greenlet has ended, and for
// its Abandon, if it has one, to be called when the caller's life does.
func (h *hooks) AtEnd(leftover interface{ End() }) (forget func()) {
	ofRun := &list.Node[func()]{Value: leftover.End}
	h.atEnd.PushBack(ofRun)
	open, ok := leftover.(abandoner)
	if !ok {
		return func() { h.atEnd.Remove(ofRun) }
	}
	l, ofLife := h.life(), &list.Node[abandoner]{Value: open}
	l.open.PushBack(ofLife)
	return func() {
		h.atEnd.Remove(ofRun)
		l.open.Remove(ofLife)
	}
}

// forgetAddresses lets go of the program's objects that the run has kept, for the collector's sake.
func (h *hooks) forgetAddresses() {
	h.serials.loosen()
	for l := range h.present {
		if l.site == nil {
			clear(l.locks) // main's are never abandoned
		}
		for owner, value := range l.variables {
			if _, isFreeList := (*value).(*[]any); isFreeList {
				delete(l.variables, owner)
			}
		}
	}
}
