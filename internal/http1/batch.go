package http1

import (
	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/world"
	"github.com/greenhub/greenhub/poller"
)

// joinBatch has the next write go out along with those of the other requests that are ready.
//
// Parsing and handling on one side, and the kernel's TCP on the other, push each other out of the
// processor's caches, so each is cheaper in a run of its own. Where the hub sends no batches,
// giving way once makes such runs.
func (c *Conn) joinBatch() {
	if c.givesWay && c.hub.Ready() > 0 {
		c.host.GiveWay()
	}
	c.batch(true)
}

// batch says whether a write may park until the hub sends a batch.
func (c *Conn) batch(on bool) {
	if c.Served != nil {
		c.Served.BatchWrites(on)
	}
}

// hubBatches reports whether t's world sees to the order of writes itself.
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
