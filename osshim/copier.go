package osshim

import (
	"context"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/sched"
	"github.com/greenhub/greenhub/syncshim"
)

// copier moves one of a command's streams: as a greenlet if it is started in a
// hub, and otherwise as a goroutine.
type copier struct {
	dir  direction
	copy func() error

	// Set by start.
	wait    func() error // fails only if the caller is cancelled
	kill    func()
	outcome func() error
}

func (c *copier) start() {
	if h := sched.CurrentHub(); h != nil {
		t := h.NewTask(c.copy)
		t.SetName("subprocess copier")
		t.Claim() // Cmd.Wait reports its failure
		t.Start()
		g := (*greenlet.Greenlet)(t)
		c.wait, c.kill, c.outcome = g.Wait, g.Kill, g.Err
		return
	}
	var done syncshim.Event
	var err error
	ctx, cancel := context.WithCancel(context.Background())
	native.Go(func() {
		defer done.Set()
		err = greenlet.WithContext(ctx, c.copy)
	})
	c.wait = func() error { return awaitOutside(&done) }
	c.kill, c.outcome = cancel, func() error { return err }
}

// stop ends the copy and returns its failure. Being stopped here is none, but
// output that something else cut short must not pass for complete.
func (c *copier) stop() error {
	c.kill()
	_ = greenlet.Shield(c.wait) // cannot fail behind a shield
	if err := c.outcome(); c.dir == fromChild || !sched.IsKill(err) {
		return err
	}
	return nil
}
