package offhub

import (
	"errors"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

var longAgo = time.Unix(1, 0)

// Write parks until the connection has taken p. The outbox takes p instead if the caller must not
// switch: in a callback, or after BatchWrites(false).
func (c *Conn) Write(p []byte) (int, error) {
	t := core.Current()
	n, err := c.write(t, p)
	c.pacer.EndWrite(t)
	return n, err
}

func (c *Conn) write(t *core.Task, p []byte) (int, error) {
	call := &wait.Call{Task: t, Lock: &c.mu, Reason: "Write", Kind: core.Outside}
	cancelled := c.pacer.BeginWrite(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.writes.Enter(call, cancelled); err != nil {
		if c.out.Len() > 0 && errors.Is(err, os.ErrDeadlineExceeded) {
			c.out.cutShort = true
		}
		return 0, err
	}
	defer c.writes.Leave()
	if c.pacer.Prompt() || t.InCallback() {
		return c.post(call, p)
	}
	if err := c.awaitEmpty(call); err != nil {
		return 0, err
	}
	return c.writeThrough(call, p)
}

// writeThrough has a goroutine write p itself, which saves a copy. So it cannot leave that goroutine
// behind: if the call must fail, it interrupts the write and waits for its end. The caller holds mu
// and the turn.
func (c *Conn) writeThrough(call *wait.Call, p []byte) (int, error) {
	var interrupter wait.Queue[struct{}]
	var writing Call[int]
	writing.Init(&c.mu, func() {
		c.writes.Wake()
		interrupter.WakeFirst()
	})
	writing.Start(func() (int, error) { return c.Conn.Write(p) })

	call.Kind |= core.Switch // whether others run must not depend on a race between threads
	var cause error
	for cause == nil && writing.Busy() {
		cause = c.writes.Check(call.Task, c.writes.Park(call))
	}
	if writing.Busy() {
		_ = c.Conn.SetWriteDeadline(longAgo) // fails on a closed connection, whose calls end anyway
		_ = interrupter.Until(&c.mu, "Write", core.Outside|core.Shielded, writing.Ready)
		_ = c.Conn.SetWriteDeadline(time.Time{})
	}
	n, err := writing.Take().Get()
	if errors.Is(err, os.ErrDeadlineExceeded) && cause != nil {
		return n, cause
	}
	return n, err
}
