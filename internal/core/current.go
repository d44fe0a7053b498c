package core

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/native"
)

// registry lists the running hubs. A goroutine is in the hub whose holder is
// its id, which costs a switch one store and needs no table of goroutines.
var registry struct {
	mu   native.Mutex
	hubs atomic.Pointer[[]*Hub] // copied on write

	// hints remembers where in hubs a goroutine was last found, so that it
	// does not pull in the busy cache lines of other cores' hubs.
	hints [4096]atomic.Uint32
}

// guests holds a Task for each plain goroutine that is inside a cancel scope.
var guests struct {
	count atomic.Int64
	byID  sync.Map
}

// All returns the running hubs, oldest first, in a slice that must not be changed.
func All() []*Hub {
	if hubs := registry.hubs.Load(); hubs != nil {
		return *hubs
	}
	return nil
}

func (h *Hub) register(running bool) {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	hubs := slices.DeleteFunc(slices.Clone(All()), func(other *Hub) bool { return other == h })
	if running {
		hubs = append(hubs, h)
	}
	registry.hubs.Store(&hubs)
}

// CurrentHub returns the hub whose baton the caller holds, or nil.
func CurrentHub() *Hub {
	id, hubs := native.ID(), All()
	if len(hubs) == 1 {
		if hubs[0].holder.Load() == id {
			return hubs[0]
		}
		return nil
	}
	hint := &registry.hints[uint64(id)%uint64(len(registry.hints))]
	if i := int(hint.Load()); i < len(hubs) && hubs[i].holder.Load() == id {
		return hubs[i]
	}
	for i, h := range hubs {
		if h.holder.Load() == id {
			hint.Store(uint32(i))
			return h
		}
	}
	return nil
}

// Current returns the caller's Task: a greenlet, the stand-in for a hub's
// callbacks, or a guest. It is nil on a plain goroutine in no cancel scope.
func Current() *Task {
	if h := CurrentHub(); h != nil {
		return h.running
	}
	if guests.count.Load() > 0 {
		if t, ok := guests.byID.Load(native.ID()); ok {
			return t.(*Task)
		}
	}
	return nil
}

// Take records that the calling goroutine holds the baton, to run t, or callbacks if t is nil.
func (h *Hub) Take(t *Task) { h.Give(t, native.ID()) }

// Give is Take on behalf of the goroutine with the given id.
func (h *Hub) Give(t *Task, id int64) {
	if h.running = t; t == nil {
		h.running = &h.callbacks
	}
	if h.holder.Load() != id {
		h.holder.Store(id)
	}
}

// Running returns who has the baton, or last had it.
func (h *Hub) Running() *Task { return h.running }

// Held reports whether the caller, who may be any goroutine, holds h's baton.
func (h *Hub) Held() bool { return h.holder.Load() == native.ID() }

func newGuest() *Task {
	t := &Task{kind: guest, carrier: make(chan struct{}, 1)}
	t.scopes.Init((*scopeOwner)(t))
	return t
}

// enterGuest is Current, except that a plain goroutine has a Task until leave.
func enterGuest() (t *Task, leave func()) {
	if t = Current(); t != nil {
		return t, func() {}
	}
	t = newGuest()
	guests.byID.Store(native.ID(), t)
	guests.count.Add(1)
	return t, func() {
		guests.byID.Delete(native.ID())
		guests.count.Add(-1)
	}
}
