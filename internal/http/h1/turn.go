package h1

import (
	"cmp"
	"context"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// begin takes the turn, unless nothing more can be written. The turn is kept while parked,
// so the writes of several greenlets do not interleave.
func (w *response) begin() error {
	c := w.c
	err := c.enter(&w.gate, "ResponseWriter, for another write")
	if err == nil {
		err = w.err
		if err != nil {
			c.leave(&w.gate)
		}
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.gate.Closed() {
		return ErrFinished
	}
	w.lostWrite = err
	return err
}

// inTurn calls fn with the turn.
func (w *response) inTurn(fn func() error) error {
	err := func() error {
		if err := w.begin(); err != nil {
			return err
		}
		defer w.c.leave(&w.gate)
		return fn()
	}()
	return Pace(w.ctx.answer.Explain(err))
}

// endOtherCalls ends the request's context and the calls that the handler has left to other
// greenlets, and refuses new ones. From then on the response is the connection's alone.
func (w *response) endOtherCalls() {
	c := w.c
	w.ctx.end(context.Canceled)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watcher = nil
	w.gate.Close()
	writesBy := c.writes.by
	if w.gate.Taken() && !c.hijacked {
		w.lostWrite = ErrFinished
		_ = c.writes.impose(c.Conn, longAgo) // If the connection is closed, the call ends anyway.
	}
	w.endBodyRead()
	c.awaitFreeTurn(&w.gate)
	w.finished = true
	c.writes.by = writesBy
	w.err = cmp.Or(w.err, w.lostWrite)
}

// endBodyRead closes the body, and ends a read that is under way. The caller holds c.mu.
func (w *response) endBodyRead() {
	c := w.c
	w.body.gate.Close()
	if w.body.gate.Taken() {
		_ = c.reads.impose(c.Conn, longAgo) // If the connection is closed, the call ends anyway.
		c.awaitFreeTurn(&w.body.gate)
	}
}

// enter takes the turn at one of a response's gates, which leave gives up.
func (c *Conn) enter(g *wait.Gate, reason string) error {
	call := wait.Call{Task: core.Current(), Lock: &c.mu, Reason: reason, Kind: core.Outside}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := g.Enter(&call, nil)
	if err != nil {
		c.turnFreed.WakeAll() // The caller may have been handed the turn, and passed it on.
	}
	return err
}

// tryEnter takes the turn only if that needs no wait, and reports whether it did.
func (c *Conn) tryEnter(g *wait.Gate) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !g.Taken() && g.Enter(&wait.Call{}, nil) == nil
}

func (c *Conn) leave(g *wait.Gate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g.Leave()
	c.turnFreed.WakeAll()
}

// awaitFreeTurn waits for the turn at a closed gate to be given up. The caller holds c.mu.
func (c *Conn) awaitFreeTurn(g *wait.Gate) {
	free := func() bool { return !g.Taken() }
	_ = c.turnFreed.Until(&c.mu, "the request's other greenlets", core.Outside|core.Shielded, free) // A shielded wait cannot fail.
}
