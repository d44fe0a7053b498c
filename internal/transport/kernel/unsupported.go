//go:build !unix

package kernel

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/transport"
)

// Dial fails on this system.
func (Network) Dial(context.Context, transport.Endpoint, time.Time) (transport.Stream, error) {
	return nil, errors.ErrUnsupported
}

// Listen fails on this system.
func (Network) Listen(transport.Endpoint) (transport.Listener, error) {
	return nil, errors.ErrUnsupported
}

// ListenPacket fails on this system.
func (Network) ListenPacket(transport.Endpoint) (transport.Packet, error) {
	return nil, errors.ErrUnsupported
}

// AdoptListener fails on this system.
func AdoptListener(syscall.Conn) (transport.Listener, transport.Protocol, error) {
	return nil, 0, errors.ErrUnsupported
}

// AdoptConn fails on this system.
func AdoptConn(syscall.Conn) (transport.Packet, transport.Protocol, error) {
	return nil, 0, errors.ErrUnsupported
}
