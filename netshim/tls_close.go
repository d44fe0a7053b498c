package netshim

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/base/errno"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

// These bound how long Close waits for a peer that is not reading. The second is for a cancelled caller.
const (
	tlsCloseLimit          = 5 * time.Second
	tlsCancelledCloseLimit = 100 * time.Millisecond
)

var (
	errWriteUnderWay   = errors.New("another Write was still sending them; let it return before Close")
	errEarlyCloseWrite = errors.New("netshim: CloseWrite needs a finished TLS handshake; call Handshake first")
)

// CloseWrite tells the peer that no more data follows, so that it reads [io.EOF]. It needs a
// finished handshake, leaves the underlying connection open, and ends early as Write does.
func (c *TLSConn) CloseWrite() error {
	if !c.established() {
		return c.failure("close", errEarlyCloseWrite)
	}
	if err := c.enter(transport.Write); err != nil {
		return c.opError("close", err)
	}
	defer c.leave(transport.Write)
	return c.failure("close", c.sendCloseAlert())
}

func (c *TLSConn) sendCloseAlert() error {
	if err := c.engine.CloseWrite(); err != nil {
		return err
	}
	return c.wire.flush()
}

// sendLastAlert is sendCloseAlert for Close. A peer that has left first is no failure there, unless it
// missed data that Write had counted.
func (c *TLSConn) sendLastAlert() error {
	owed := c.wire.held() > 0
	err := c.sendCloseAlert()
	peerLeft := errors.Is(err, errno.BrokenPipe) || errors.Is(err, errno.ConnReset)
	if peerLeft && !owed {
		return nil
	}
	return err
}

// Close fails every waiting call with [net.ErrClosed] and closes the underlying connection. Unless
// a Write or the handshake is under way, it first sends the closing alert. If the peer is not
// reading, that waits 5 s at most and ends at a kill or timeout; a caller that is cancelled already
// waits 100 ms at most. The connection is closed whatever Close returns. A hub's callback cannot
// wait, so there a greenlet finishes the job, and the error handler hears of a failure.
//
// If bytes that an earlier Write counted are left unsent, the error says so.
func (c *TLSConn) Close() error {
	limit := tlsCloseLimit
	sendAlert := c.sendLastAlert
	if core.Current().Cancelled() != nil {
		limit = tlsCancelledCloseLimit
		sendAlert = func() error { return core.Shield(c.sendLastAlert) }
	}
	idle, err := c.closeGates(core.CurrentHub().Now().Add(limit))
	if err != nil {
		return c.opError("close", err)
	}
	if idle && c.established() {
		_ = c.applyDeadline(transport.Read) // Readers need not wait for the alert to go.
		err = c.applyDeadline(transport.Write)
		if err == nil {
			err = sendAlert()
		}
	}
	if errors.Is(err, fault.ErrCannotBlock) {
		wait.Finish(core.CurrentHub(), "TLS close", func() error { return c.closeWire(c.sendLastAlert()) })
		return nil
	}
	return c.closeWire(err)
}

// closeGates refuses all further turns, and fixes the deadlines for good: reads are overdue, and
// writes have until lastWrite. If idle, nobody is writing or ever will, so the caller may.
func (c *TLSConn) closeGates(lastWrite time.Time) (idle bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	deadlines := [...]time.Time{transport.Read: time.Unix(0, 0), transport.Write: lastWrite}
	for dir, deadline := range deadlines {
		err = c.gates[dir].SetDeadline(deadline) // This fails if the gate is closed already.
		c.gates[dir].Close()
	}
	return !c.gates[transport.Write].Taken(), err
}

func (c *TLSConn) closed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.gates[transport.Read].Closed()
}

// closeWire closes the underlying connection. err is the outcome of sending the closing alert.
func (c *TLSConn) closeWire(err error) error {
	owed := c.wire.owes()
	closeErr := c.NetConn().Close()
	switch {
	case owed:
		return fmt.Errorf("netshim: closed without delivering bytes that a TLS Write counted, or the closing alert: %w",
			cmp.Or(closeErr, err, errWriteUnderWay))
	case closeErr != nil || err == nil:
		return closeErr
	}
	return fmt.Errorf("netshim: closed without delivering the TLS closing alert: %w", err)
}
