// Package registry finds the hub whose baton a goroutine holds, or else its own task.
package registry

import (
	"slices"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/base/native"
)

// Hubs lists the running hubs. A goroutine is in the hub whose holder is its id, which
// costs a switch one store and needs no table of goroutines. Any goroutine may use it.
type Hubs[H any] struct {
	mu      native.Mutex
	entries atomic.Pointer[[]entry[H]] // copied on write

	// hints remembers where in entries a goroutine was last found, so that it
	// does not pull in the busy cache lines of other cores' hubs.
	hints [4096]atomic.Uint32
}

type entry[H any] struct {
	hub    *H
	holder *atomic.Int64
}

func (r *Hubs[H]) load() []entry[H] {
	if entries := r.entries.Load(); entries != nil {
		return *entries
	}
	return nil
}

// Add lists hub, which keeps in holder the id of the goroutine that has its baton.
func (r *Hubs[H]) Add(hub *H, holder *atomic.Int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := append(slices.Clone(r.load()), entry[H]{hub, holder})
	r.entries.Store(&entries)
}

// Remove undoes Add.
func (r *Hubs[H]) Remove(hub *H) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := slices.DeleteFunc(slices.Clone(r.load()), func(e entry[H]) bool { return e.hub == hub })
	r.entries.Store(&entries)
}

// All returns the hubs, oldest first.
func (r *Hubs[H]) All() (hubs []*H) {
	for _, e := range r.load() {
		hubs = append(hubs, e.hub)
	}
	return hubs
}

// Current returns the hub whose baton the caller holds, or nil.
func (r *Hubs[H]) Current() *H {
	id, entries := native.ID(), r.load()
	if len(entries) == 1 {
		if entries[0].holder.Load() == id {
			return entries[0].hub
		}
		return nil
	}
	hint := &r.hints[uint64(id)%uint64(len(r.hints))]
	if i := int(hint.Load()); i < len(entries) && entries[i].holder.Load() == id {
		return entries[i].hub
	}
	for i, e := range entries {
		if e.holder.Load() == id {
			hint.Store(uint32(i))
			return e.hub
		}
	}
	return nil
}
