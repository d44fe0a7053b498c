package netshim

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

var (
	errRenegotiation = fmt.Errorf("netshim: TLS renegotiation could freeze the hub; leave tls.Config.Renegotiation unset: %w",
		errors.ErrUnsupported)
	errHandshakeAbandoned = errors.New("netshim: the TLS handshake was abandoned midway by an earlier call; use a new connection")
)

// Handshake runs the handshake, or waits under the read deadline for the caller who is running it.
// The first Read or Write does so by itself.
//
// Close, a kill, a timeout or a deadline ends the wait. A handshake cannot be resumed, so if that
// happens to the caller who is running it, every later call fails too.
func (c *TLSConn) Handshake() error {
	return c.failure("handshake", c.handshake("handshake", transport.Read))
}

// HandshakeContext is Handshake that also gives up when ctx ends, with an error that matches
// ctx's. Unlike a [tls.Conn] it then leaves closing to the caller. Callbacks see ctx's values.
func (c *TLSConn) HandshakeContext(ctx context.Context) error {
	if c.established() {
		return nil
	}
	return core.WithContext(ctx, c.Handshake)
}

// ConnectionState describes the session. It never waits: until the handshake has ended, it returns
// the zero value.
func (c *TLSConn) ConnectionState() tls.ConnectionState {
	if c.outcome.Load() == nil {
		return tls.ConnectionState{}
	}
	state := c.engine.ConnectionState()
	state.HandshakeComplete = c.established() // crypto/tls cannot know whether its last flight was sent.
	return state
}

func (c *TLSConn) established() bool {
	outcome := c.outcome.Load()
	return outcome != nil && *outcome == nil
}

func (c *TLSConn) handshake(op string, dir transport.Direction) error {
	if c.established() {
		return nil
	}
	if err := c.beginHandshake(dir); err != nil {
		return c.opError(op, err)
	}
	defer c.endHandshake()
	if outcome := c.outcome.Load(); outcome != nil {
		return *outcome
	}

	// Later callers must not take this one's kill, timeout or panic for their own.
	outcome := errHandshakeAbandoned
	defer c.outcome.Store(&outcome)
	err := c.negotiate()
	if err == nil || !interrupted(err) {
		outcome = err
	}
	if cause, ok := outcome.(net.Error); ok && cause.Timeout() { //nolint:errorlint // retry loops assert in just this way
		outcome = permanent{cause}
	}
	return err
}

// beginHandshake waits, under dir's deadline, until nobody else is handshaking.
func (c *TLSConn) beginHandshake(dir transport.Direction) error {
	call := c.call("TLS handshake")
	cancelled := call.Task.BeginIO()
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.gates[dir].Watch(&call, cancelled, func() bool { return !c.handshaking })
	if err == nil {
		c.handshaking = true
	}
	return err
}

func (c *TLSConn) endHandshake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handshaking = false
	c.gates[transport.Read].WakeOnlookers()
	c.gates[transport.Write].WakeOnlookers()
}

func (c *TLSConn) negotiate() error {
	raw := c.NetConn()
	// Given a context that can end, crypto/tls would close the connection from another goroutine,
	// racing the cancellation that already ends our waits.
	err := c.engine.HandshakeContext(context.WithoutCancel(core.Current().Context()))
	if header, ok := err.(tls.RecordHeaderError); ok && header.Conn != nil { //nolint:errorlint // it comes bare, and must stay so
		header.Conn = raw // Servers answer plain HTTP on it, and nobody would flush the wire.
		return header
	}
	if err != nil {
		if !interrupted(err) {
			_ = c.wire.flush() // This sends the alert that tells the peer why.
		}
		return err
	}
	c.wire.established = true
	return c.wire.flush()
}
