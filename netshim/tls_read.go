package netshim

import (
	"errors"
	"io"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

// Read waits for data and returns what has arrived, or [io.EOF] once the peer has finished sending.
// Close, a kill, a timeout or the read deadline ends the wait with nothing lost.
//
// Replies to the peer's key updates go out with the next Write. Only if 64 KiB of output piles up
// does Read send it, under the write deadline.
func (c *TLSConn) Read(p []byte) (int, error) {
	if err := c.begin("read", transport.Read); err != nil {
		return 0, c.failure("read", err)
	}
	defer c.leave(transport.Read)
	n, err := c.read(p)
	c.pacer.EndRead(core.Current(), p[:n]) // The data may have come from crypto/tls, with no read of the socket.
	return n, err
}

// read is Read for the holder of the turn.
func (c *TLSConn) read(p []byte) (int, error) {
	if !c.hasPeeked || len(p) == 0 {
		return c.decrypt(p)
	}
	p[0] = c.peeked[0]
	c.hasPeeked = false
	c.wire.bufferedOnly = true
	defer func() { c.wire.bufferedOnly = false }()
	n, _ := c.engine.Read(p[1:]) // A real error sticks, so the next Read reports it.
	return 1 + n, nil
}

func (c *TLSConn) decrypt(p []byte) (int, error) {
	if c.wire.held() > tlsBacklog {
		if err := c.sendBacklog(); err != nil {
			return 0, c.failure("read", err)
		}
	}
	n, err := c.engine.Read(p)
	if paused, ok := err.(pause); ok { //nolint:errorlint // crypto/tls hands it back as it is
		err = paused.cause
	}
	if n > 0 {
		if err != nil && interrupted(err) {
			wait.Retract(core.Current())
		}
		return n, nil // An error from looking past the data will come again.
	}
	return 0, c.failure("read", err)
}

// sendBacklog flushes for a reader, unless a writer does so first.
func (c *TLSConn) sendBacklog() error {
	call := c.call("TLS write")
	writing := &c.gates[transport.Write]
	cancelled := call.Task.BeginIO()
	mayGoOn := func() bool { return !writing.Taken() || c.wire.held() <= tlsBacklog }
	c.mu.Lock()
	err := c.gates[transport.Read].Watch(&call, cancelled, mayGoOn)
	mustFlush := err == nil && !writing.Taken()
	if mustFlush {
		err = writing.Enter(&call, nil)
	}
	c.mu.Unlock()
	if err != nil || !mustFlush {
		return c.opError("read", err)
	}
	defer c.leave(transport.Write)
	return c.wire.flush()
}

// waitReadable has to decrypt. The bytes in the socket may hold no data for the caller, and data may
// be waiting in crypto/tls while the socket is empty.
func (c *TLSConn) waitReadable() error {
	if err := c.begin("read", transport.Read); err != nil {
		return c.failure("read", err)
	}
	defer c.leave(transport.Read)
	if c.hasPeeked {
		return nil
	}
	n, err := c.decrypt(c.peeked[:])
	c.hasPeeked = n > 0
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
