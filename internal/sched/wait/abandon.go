package wait

import (
	"slices"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/base/native"
)

// contended has an entry for each caller that waits for a turn, in any hub or none.
var contended struct {
	mu    native.Mutex // comes after the gates' locks
	gates list.List[guardedGate]
}

type guardedGate struct {
	*Gate
	mu *native.Mutex
}

// noteContention lists g for FreeAbandonedTurns, until done is called.
func (g *Gate) noteContention(mu *native.Mutex) (done func()) {
	entry := &list.Node[guardedGate]{Value: guardedGate{g, mu}}
	contended.mu.Lock()
	defer contended.mu.Unlock()
	contended.gates.PushBack(entry)
	return func() {
		contended.mu.Lock()
		defer contended.mu.Unlock()
		contended.gates.Remove(entry)
	}
}

// FreeAbandonedTurns passes on the turns that a hub's greenlets held when it was
// abandoned, to callers elsewhere who were waiting already.
func FreeAbandonedTurns() {
	contended.mu.Lock()
	gates := slices.Collect(contended.gates.All())
	contended.mu.Unlock()
	for _, g := range gates {
		g.mu.Lock()
		if g.holder.Abandoned() {
			g.Leave()
		}
		g.mu.Unlock()
	}
}
