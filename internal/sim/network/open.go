package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport"
)

// connectTimeout is about when Linux gives up on a silent peer.
const connectTimeout = 2 * time.Minute

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

func unsupported(what string) error {
	return fmt.Errorf("the simulated network has no %s: %w", what, errors.ErrUnsupported)
}

// open returns the host on which the caller may make the socket e.
func (w *World) open(e transport.Endpoint) (*Host, error) {
	switch {
	case down(core.Current().Site()):
		return nil, net.ErrClosed
	case e.Control != nil:
		return nil, unsupported("descriptors for a Control function")
	case e.Protocol == transport.UnixGram || e.Protocol == transport.UnixPacket:
		return nil, unsupported(e.Protocol.String() + " sockets")
	}
	return w.CurrentHost(), nil
}

// Listen implements transport.Network.
func (w *World) Listen(e transport.Endpoint) (transport.Listener, error) {
	h, err := w.open(e)
	if err == nil {
		e.Local, err = bind(h, h.listeners, e.Protocol, e.Local)
	}
	if err != nil {
		return nil, err
	}
	l := new(listener)
	l.init(l, h, e.Protocol, e.Local)
	h.listeners[portOf(e.Local)] = l
	return l, nil
}

// ListenPacket implements transport.Network.
func (w *World) ListenPacket(e transport.Endpoint) (transport.Packet, error) {
	h, err := w.open(e)
	if err == nil {
		e.Local, err = bind(h, h.packets, e.Protocol, e.Local)
	}
	if err != nil {
		return nil, err
	}
	p := &packet{remote: e.Remote, lastArrival: map[*Host]time.Time{}}
	p.init(p, h, e.Protocol, h.source(e.Local, e.Remote))
	h.packets[portOf(e.Local)] = p
	return p, nil
}

// Pair implements transport.Pairer.
func (w *World) Pair(protocol transport.Protocol) (a, b transport.Stream, err error) {
	h, err := w.open(transport.Endpoint{Protocol: protocol})
	if err != nil {
		return nil, nil, err
	}
	c := w.connect(protocol, h, h, transport.Addr{}, transport.Addr{})
	c.established = true
	c.peer.established = true
	c.peer.joinHost(c.peer)
	return c, c.peer, nil
}

// Dial implements transport.Network.
func (w *World) Dial(ctx context.Context, e transport.Endpoint, deadline time.Time) (transport.Stream, error) {
	if err := core.Current().BeginIO(); err != nil {
		return nil, err
	}
	s, err := w.BeginDial(e)
	if c, isStream := s.(*conn); isStream {
		if err := c.awaitHandshake(ctx, deadline); err != nil {
			_ = c.Close()
			return nil, err
		}
	}
	return s, err
}

// BeginDial is Dial without the wait for an answer.
func (w *World) BeginDial(e transport.Endpoint) (transport.Stream, error) {
	if e.Remote.IsWildcard() && !e.Protocol.IsUnix() {
		e.Remote.IP = loopback
	}
	if e.Protocol.IsDatagram() {
		return w.ListenPacket(e)
	}
	h, err := w.open(e)
	if err == nil {
		e.Local, err = bind(h, h.listeners, e.Protocol, e.Local)
	}
	if err != nil {
		return nil, err
	}
	to := w.hostAt(h, e.Remote.IP)
	switch {
	case to == nil:
		return nil, os.NewSyscallError("connect", syscall.EHOSTUNREACH)
	case e.Protocol.IsUnix() && h.listeners[portOf(e.Remote)] == nil:
		return nil, os.NewSyscallError("connect", syscall.ENOENT)
	}
	c := w.connect(e.Protocol, h, to, h.source(e.Local, e.Remote), e.Remote)
	c.send(segment{kind: syn})
	return c, nil
}

func (c *conn) awaitHandshake(ctx context.Context, deadline time.Time) error {
	limit := core.CurrentHub().Now().Add(connectTimeout)
	deadlineFirst := !deadline.IsZero() && deadline.Before(limit)
	if deadlineFirst {
		limit = deadline
	}
	_ = c.SetDeadline(transport.Write, limit) // if c is closed, the wait says so
	err := core.WithContext(ctx, func() error {
		return c.await(transport.Write, "Dial", func() bool { return c.established || c.broken })
	})
	_ = c.SetDeadline(transport.Write, time.Time{})
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded) && !deadlineFirst:
		return os.NewSyscallError("connect", syscall.ETIMEDOUT)
	case err == nil && !c.established:
		return os.NewSyscallError("connect", syscall.ECONNREFUSED)
	}
	return err
}
