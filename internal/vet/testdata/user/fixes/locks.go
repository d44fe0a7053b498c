package fixes

import (
	"sync"
)

type counter struct {
	mu     sync.RWMutex
	shared sync.Mutex
}

func (c *counter) add() {
	c.mu.RLock()
	parks() // want `c.mu is held`
	c.mu.RUnlock()

	c.shared.Lock()
	parks() // want `c.shared is held`
	unlock(&c.shared)
}

func unlock(mu *sync.Mutex) { mu.Unlock() }
