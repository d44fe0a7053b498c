package netshim

import (
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// Write waits until the connection has taken all of p; concurrent Writes do not interleave. If
// Close, a kill, a timeout or the write deadline ends the wait, the count says how much was
// encrypted, and writing may resume from there. Up to 32 KiB of that can still be unsent: it goes
// out with the next Write, even an empty one, or with CloseWrite or Close.
func (c *TLSConn) Write(p []byte) (int, error) {
	n, err := c.write(p)
	countedBySocket := c.overShim && n > 0
	if !countedBySocket {
		c.pacer.EndWrite(core.Current())
	}
	return n, err
}

func (c *TLSConn) write(p []byte) (int, error) {
	if err := c.begin("write", transport.Write); err != nil {
		return 0, c.failure("write", err)
	}
	defer c.leave(transport.Write)
	sent := 0
	err := c.wire.flush()
	for err == nil && sent < len(p) {
		var n int
		n, err = c.encrypt(p[sent:min(len(p), sent+tlsChunk)])
		sent += n
		if err == nil {
			err = c.wire.flush()
		}
	}
	if err != nil && sent > 0 {
		c.wire.markOwed()
	}
	return sent, c.failure("write", err)
}

// encrypt only buffers its output. The caller is hidden from a patched crypto/tls, which treats a
// cancelled greenlet otherwise than this package does.
func (c *TLSConn) encrypt(p []byte) (int, error) {
	native.Hide()
	defer native.Reveal()
	return c.engine.Write(p)
}
