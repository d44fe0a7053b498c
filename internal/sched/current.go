package sched

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/petermattis/goid"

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

// checkGoid guards against a runtime whose layout package goid misreads.
var checkGoid = sync.OnceValue(func() error {
	var buf [64]byte
	header := buf[:runtime.Stack(buf[:], false)]
	if !bytes.HasPrefix(header, fmt.Appendf(nil, "goroutine %d ", goid.Get())) {
		return fmt.Errorf("hub: cannot identify goroutines on %s; run: go get -u github.com/petermattis/goid", runtime.Version())
	}
	return nil
})

func liveHubs() []*Hub {
	if hubs := registry.hubs.Load(); hubs != nil {
		return *hubs
	}
	return nil
}

// All returns the running hubs, oldest first.
func All() []*Hub { return slices.Clone(liveHubs()) }

func (h *Hub) register() {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	hubs := append(slices.Clone(liveHubs()), h)
	registry.hubs.Store(&hubs)
}

func (h *Hub) unregister() {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	hubs := slices.DeleteFunc(slices.Clone(liveHubs()), func(other *Hub) bool { return other == h })
	registry.hubs.Store(&hubs)
}

// CurrentHub returns the hub whose baton the caller holds, or nil.
func CurrentHub() *Hub {
	id, hubs := native.ID(), liveHubs()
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

// InHub reports whether the caller is a greenlet or a callback.
func InHub() bool { return CurrentHub() != nil }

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

// take records that the calling goroutine holds the baton, to run t.
func (h *Hub) take(t *Task) {
	h.running = t
	h.holder.Store(native.ID())
}

// held reports whether the caller holds h's baton.
func (h *Hub) held() bool { return h.holder.Load() == native.ID() }

func newGuest() *Task {
	t := &Task{kind: guest, gate: make(chan struct{}, 1)}
	t.scope = &t.root
	return t
}

// checkIn makes a guest the calling goroutine's Task until checkOut.
func checkIn() *Task {
	t := newGuest()
	guests.byID.Store(native.ID(), t)
	guests.count.Add(1)
	return t
}

func checkOut() {
	guests.byID.Delete(native.ID())
	guests.count.Add(-1)
}
