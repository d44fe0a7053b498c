package osshim

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// copier moves one of a command's streams: as a greenlet if it is started in a
// hub, and otherwise as a goroutine.
type copier struct {
	dir     direction
	copy    func() error
	release func()      // closes the pipe, which tells the child that the copy is over
	ended   atomic.Bool // copy has returned; set before release is called

	// Set by start.
	wait    func() error // fails only if the caller is cancelled
	kill    func()
	outcome func() error
}

func (c *copier) start() {
	if h := core.CurrentHub(); h != nil {
		t := h.NewChild(c.run)
		t.SetName("subprocess copier")
		t.MakeHelper()
		t.Record().Claim() // Cmd.Wait reports its failure
		t.Start()
		g := (*greenlet.Greenlet)(t)
		c.wait = g.Wait
		c.kill = g.Kill
		c.outcome = g.Err
		return
	}
	var done event
	var err error
	ctx, cancel := context.WithCancel(context.Background())
	native.Go(func() {
		defer done.set()
		err = greenlet.WithContext(ctx, c.run)
	})
	c.wait = func() error { return done.wait("subprocess copier") }
	c.kill = cancel
	c.outcome = func() error { return err }
}

func (c *copier) run() error {
	defer c.release()
	defer c.ended.Store(true)
	return c.copy()
}

// stop kills the copier, waits for it and returns its failure.
//
// Killing a copier of Stdin here is no failure, since the child has already exited.
// If something else killed it earlier, the child may have taken the closed pipe for
// the end of its input, so that is a failure. So is output that was cut short.
func (c *copier) stop() error {
	endedBeforeStop := c.ended.Load()
	c.kill()
	_ = core.Shield(c.wait) // cannot fail behind a shield
	err := c.outcome()
	inputWasKilled := c.dir != fromChild && fault.IsKill(err)
	if !inputWasKilled {
		return err
	}
	if endedBeforeStop {
		return fmt.Errorf("osshim: the command got only part of its Stdin: %w", err)
	}
	return nil
}
