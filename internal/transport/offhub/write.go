package offhub

import (
	"errors"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

var longAgo = time.Unix(1, 0)

// Write parks until the connection has taken p. The outbox takes p instead if the caller must not
// switch: in a callback, or after BatchWrites(false).
func (c *conn) Write(p []byte) (int, error) {
	t := core.Current()
	n, err := c.write(t, p)
	c.pacer.EndWrite(t)
	return n, err
}

func (c *conn) write(t *core.Task, p []byte) (int, error) {
	call := &wait.Call{Task: t, Lock: &c.mu, Reason: "Write", Kind: core.Outside}
	cancelled := c.pacer.BeginWrite(t)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.writes.Enter(call, cancelled); err != nil {
		if c.out.held > 0 && errors.Is(err, os.ErrDeadlineExceeded) {
			c.out.torn = true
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

// writeThrough has a goroutine write p, and interrupts it if the call must fail. The caller holds mu
// and the turn.
func (c *conn) writeThrough(call *wait.Call, p []byte) (n int, err error) {
	var interrupter wait.Queue[struct{}]
	var crash, cause error
	done := false
	call.Kind |= core.Switch // whether others run must not hang on a race between threads
	native.Go(func() {
		defer func() {
			crash = crashOf(recover())
			c.mu.Lock()
			defer c.mu.Unlock()
			done = true
			c.writes.Wake()
			interrupter.WakeFirst()
		}()
		n, err = c.Conn.Write(p)
	})
	for cause == nil && !done {
		cause = c.writes.Check(call.Task, c.writes.Park(call))
	}
	if !done {
		_ = c.Conn.SetWriteDeadline(longAgo) // fails on a closed connection, whose calls end anyway
		_ = interrupter.Until(&c.mu, "Write", core.Outside|core.Shielded, func() bool { return done })
		_ = c.Conn.SetWriteDeadline(time.Time{})
	}
	if crash != nil {
		panic(crash)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) && cause != nil {
		return n, cause
	}
	return n, err
}
