package syncshim

import (
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// WaitGroup waits for a count to reach zero, and may be reused at once. To wait
// for greenlets prefer greenlet.Group: one that is killed before it starts
// never runs, and so never calls Done.
type WaitGroup struct {
	mu      native.Mutex
	count   int
	waiters wait.Queue[struct{}] // empty while count == 0
}

// Add changes the count by delta and, at zero, wakes every waiter. It never
// switches, and panics if the count would be negative.
func (g *WaitGroup) Add(delta int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.count+delta < 0 {
		panic("syncshim: negative WaitGroup count; call Add before the work starts, and Done once for each")
	}
	g.count += delta
	if g.count == 0 {
		g.waiters.ServeAll(struct{}{})
	}
}

// Done is Add(-1).
func (g *WaitGroup) Done() { g.Add(-1) }

// Wait parks until the count is zero. It fails only if the caller is killed or
// timed out first.
func (g *WaitGroup) Wait() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.count == 0 {
		return nil
	}
	_, err := g.waiters.Wait(&g.mu, "WaitGroup.Wait", core.Inside, struct{}{})
	return err
}
