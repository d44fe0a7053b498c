package core

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/base/native"
)

var (
	hubs   hubRegistry
	guests guestRegistry
)

// hubRegistry lists the running hubs. A goroutine is in the hub whose holder is its id, which
// costs a switch one store and needs no table of goroutines. Any goroutine may use it.
type hubRegistry struct {
	mu   native.Mutex
	list atomic.Pointer[[]*Hub] // oldest first; copied on write

	// hints remembers where in list a goroutine was last found, so that it
	// does not pull in the busy cache lines of other cores' hubs.
	hints [4096]atomic.Uint32
}

// load returns the list, which the caller must not change.
func (r *hubRegistry) load() []*Hub {
	if list := r.list.Load(); list != nil {
		return *list
	}
	return nil
}

func (r *hubRegistry) add(h *Hub) {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := append(slices.Clone(r.load()), h)
	r.list.Store(&list)
}

func (r *hubRegistry) remove(h *Hub) {
	r.mu.Lock()
	defer r.mu.Unlock()
	list := slices.DeleteFunc(slices.Clone(r.load()), func(other *Hub) bool { return other == h })
	r.list.Store(&list)
}

// current returns the hub whose baton the caller holds, or nil.
func (r *hubRegistry) current() *Hub {
	id := native.ID()
	list := r.load()
	if len(list) == 1 {
		if list[0].holder.Load() == id {
			return list[0]
		}
		return nil
	}
	hint := &r.hints[uint64(id)%uint64(len(r.hints))]
	if i := int(hint.Load()); i < len(list) && list[i].holder.Load() == id {
		return list[i]
	}
	for i, h := range list {
		if h.holder.Load() == id {
			hint.Store(uint32(i))
			return h
		}
	}
	return nil
}

// guestRegistry keeps a Task for each plain goroutine that is inside a cancel scope.
type guestRegistry struct {
	count atomic.Int64 // saves the look-up while there are no guests
	byID  sync.Map
}

// enter makes guest the caller's Task, until the caller calls leave.
func (r *guestRegistry) enter(guest *Task) (leave func()) {
	r.byID.Store(native.ID(), guest)
	r.count.Add(1)
	return func() {
		r.byID.Delete(native.ID())
		r.count.Add(-1)
	}
}

// current returns the caller's Task, or nil.
func (r *guestRegistry) current() *Task {
	if r.count.Load() > 0 {
		if guest, ok := r.byID.Load(native.ID()); ok {
			return guest.(*Task)
		}
	}
	return nil
}
