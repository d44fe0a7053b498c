package osshim

import (
	"net"
	"os"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// gate is a wait.Gate with a lock of its own, for a turn that is held across
// calls that block.
type gate struct {
	mu native.Mutex
	wait.Gate
}

func (g *gate) call(reason string) *wait.Call {
	return &wait.Call{Task: core.Current(), Lock: &g.mu, Reason: reason, Kind: core.Outside}
}

// enter takes the turn. One that is free goes even to a cancelled caller.
func (g *gate) enter(reason string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return fileError(g.Enter(g.call(reason), nil))
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.Leave()
}

// update makes a change under the lock, and has the turn's holder look again.
func (g *gate) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	g.Wake()
}

// ifOpen runs start under the lock, unless the gate is closed.
func (g *gate) ifOpen(start func()) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.Closed() {
		return os.ErrClosed
	}
	start()
	return nil
}

// until parks the turn's holder until done, which runs under the lock. If that
// holds already, nothing fails the call.
func (g *gate) until(reason string, done func() bool) (err error) {
	c := g.call(reason)
	g.mu.Lock()
	defer g.mu.Unlock()
	for err == nil && !done() {
		err = g.CheckUntimed(nil)
		if err == nil {
			err = g.CheckUntimed(g.Park(c))
		}
	}
	return fileError(err)
}

func fileError(err error) error {
	if err == net.ErrClosed { //nolint:errorlint // a cancellation's cause may wrap it
		return os.ErrClosed
	}
	return err
}
