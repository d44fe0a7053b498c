package http1

import (
	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/world"
	"github.com/greenhub/greenhub/poller"
)

// endStage lets the other connections that are ready catch up, so that they read, handle and write
// in runs. Handlers and the kernel's TCP push each other out of the processor's caches, and each
// is cheaper in a run of its own. A hub that sends batches makes such runs by itself.
func (c *Conn) endStage() {
	if c.givesWay && c.hub.Ready() > 0 {
		c.host.GiveWay()
	}
}

// batch says whether a write may park until the hub sends a batch.
func (c *Conn) batch(on bool) {
	if c.Served != nil {
		c.Served.BatchWrites(on)
	}
}

// hubBatches reports whether t's world sees to the order of socket calls itself.
func hubBatches(t *core.Task) bool {
	if t.Hub().World().Virtual() {
		return true
	}
	if world.Backend(t) == poller.None { // asking for the reactor would open one
		return false
	}
	r, err := world.Reactor(t)
	return err == nil && r.Batch() != nil
}
