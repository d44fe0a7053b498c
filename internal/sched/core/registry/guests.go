package registry

import (
	"sync"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/base/native"
)

// Guests keeps a T for each of some plain goroutines.
type Guests[T any] struct {
	count atomic.Int64 // spares the look-up while there are none
	byID  sync.Map
}

// Enter makes guest the caller's, until it calls leave.
func (g *Guests[T]) Enter(guest *T) (leave func()) {
	g.byID.Store(native.ID(), guest)
	g.count.Add(1)
	return func() {
		g.byID.Delete(native.ID())
		g.count.Add(-1)
	}
}

// Current returns the caller's T, or nil.
func (g *Guests[T]) Current() *T {
	if g.count.Load() > 0 {
		if guest, ok := g.byID.Load(native.ID()); ok {
			return guest.(*T)
		}
	}
	return nil
}
