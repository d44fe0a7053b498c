package runtime

import (
	"context"
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// cleanups takes the place of a test's Cleanup and Context. Once the simulation was over,
// a clean-up would find its goroutines gone, and remove real files.
type cleanups struct {
	pending []cleanup
	context context.Context // nil until it is asked for
	cancel  context.CancelFunc
}

type cleanup struct {
	fn   func()
	site *core.Site
}

// Cleanup has fn called on the caller's host when main has returned, unless that has crashed since.
func (h *hooks) Cleanup(fn func()) {
	h.pending = append(h.pending, cleanup{fn, h.life().site})
}

// dropCleanups forgets those of a life that has ended.
func (c *cleanups) dropCleanups(site *core.Site) {
	c.pending = slices.DeleteFunc(c.pending, func(next cleanup) bool { return next.site == site })
}

// TestContext returns a context.Context that ends just before the clean-ups.
func (c *cleanups) TestContext() any {
	if c.context == nil {
		c.context, c.cancel = context.WithCancel(context.Background())
	}
	return c.context
}

// cleanUp calls the pending clean-ups, newest first, each as a greenlet of its host.
func (c *cleanups) cleanUp() {
	if c.cancel != nil {
		c.cancel()
	}
	main := core.Current()
	for len(c.pending) > 0 { // a clean-up may add another
		last := len(c.pending) - 1
		next := c.pending[last]
		c.pending = c.pending[:last]
		t := main.Hub().NewChild(func() error {
			next.fn()
			return nil
		})
		t.Place(next.site)
		t.SetName("a test's clean-up")
		ended := main.NewWaiter()
		t.OnEnd(func(*core.Task) { ended.Wake() })
		t.StartAnyway(true)
		_ = ended.Park("a test's clean-up", core.Inside, time.Time{}) // once the run has failed, their order does not matter
	}
}
