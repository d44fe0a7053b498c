package syncshim

import (
	"sync"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Cond lets callers wait for a change in some state.
type Cond struct {
	// L guards the state, and should be a lock of this package; a
	// ReentrantMutex must be held only once when Wait is called. L may be nil if
	// only the greenlets of one hub touch the state, since they run one at a time.
	L sync.Locker

	mu      native.Mutex
	waiters wait.Queue[struct{}]
}

// NewCond returns a Cond whose L is l.
func NewCond(l sync.Locker) *Cond { return &Cond{L: l} }

// Wait unlocks L and parks until Signal or Broadcast. If the caller is killed
// or timed out first, it returns that error and uses up no Signal. Either way it
// locks L again before it returns, and that wait cannot be cancelled.
func (c *Cond) Wait() error {
	err := c.unlockAndPark()
	if c.L != nil {
		c.L.Lock()
	}
	return err
}

func (c *Cond) unlockAndPark() error {
	w := core.Current().NewWaiter()
	c.mu.Lock()
	p := c.waiters.Join(w, struct{}{}) // before L is free, or a Signal could be missed
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.waiters.Leave(p)
	}()
	if c.L != nil {
		c.L.Unlock()
	}
	return w.Park("Cond.Wait", core.Inside, time.Time{})
}

// Signal wakes the oldest waiter, if any. It never switches.
func (c *Cond) Signal() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiters.ServeNext()
}

// Broadcast wakes every waiter, oldest first. It never switches.
func (c *Cond) Broadcast() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waiters.ServeAll(struct{}{})
}
