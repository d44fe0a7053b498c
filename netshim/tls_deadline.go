package netshim

import (
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// SetDeadline sets both the read and the write deadline.
func (c *TLSConn) SetDeadline(t time.Time) error {
	if err := c.SetReadDeadline(t); err != nil {
		return err
	}
	return c.SetWriteDeadline(t)
}

// SetReadDeadline is [TCPConn.SetReadDeadline]. It also bounds the handshake's reads.
func (c *TLSConn) SetReadDeadline(t time.Time) error { return c.setDeadline(transport.Read, t) }

// SetWriteDeadline is SetReadDeadline for writes.
func (c *TLSConn) SetWriteDeadline(t time.Time) error { return c.setDeadline(transport.Write, t) }

func (c *TLSConn) setDeadline(dir transport.Direction, t time.Time) error {
	c.mu.Lock()
	err := c.gates[dir].SetDeadlineFor(core.Current(), dir == transport.Read, t)
	c.mu.Unlock()
	if err != nil {
		return c.opError("set", err)
	}
	return c.applyDeadline(dir)
}

func (c *TLSConn) deadline(dir transport.Direction) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.gates[dir].Deadline()
}

// applyDeadline copies dir's deadline to the underlying connection. It looks again afterwards, so
// that of several racing callers none leaves a stale one there, which could make Close hang.
func (c *TLSConn) applyDeadline(dir transport.Direction) error {
	set := c.NetConn().SetReadDeadline
	if dir == transport.Write {
		set = c.NetConn().SetWriteDeadline
	}
	for {
		t := c.deadline(dir)
		if err := set(t); err != nil {
			return err
		}
		if t.Equal(c.deadline(dir)) {
			return nil
		}
	}
}
