package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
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

// open returns a Binding for the socket e, if the caller may make that.
func (w *World) open(e transport.Endpoint) (*Binding, error) {
	switch {
	case core.Current().Site().IsDown():
		return nil, net.ErrClosed
	case e.Control != nil:
		return nil, unsupported("descriptors for a Control function")
	}
	b := w.NewBinding(e.Protocol)
	b.ReusePort = e.ReusePort
	return b, nil
}

// Listen implements transport.Network.
func (w *World) Listen(e transport.Endpoint) (transport.Listener, error) {
	b, err := w.open(e)
	if err != nil {
		return nil, err
	}
	defer b.Release()
	b.ReuseAddress = true // as a real listener has
	if err := b.Bind(e.Local); err != nil {
		return nil, err
	}
	l, err := b.Listen()
	if err == nil && b.port.inode != 0 {
		l = &unlinkingListener{Listener: l, binding: b, unlink: true}
	}
	return l, err
}

// ListenPacket implements transport.Network.
func (w *World) ListenPacket(e transport.Endpoint) (transport.Packet, error) {
	b, err := w.open(e)
	if err != nil {
		return nil, err
	}
	defer b.Release()
	if err := b.Bind(e.Local); err != nil {
		return nil, err
	}
	return b.Packet(), nil
}

// Dial implements transport.Network.
func (w *World) Dial(ctx context.Context, e transport.Endpoint, deadline time.Time) (transport.Stream, error) {
	if err := core.Current().BeginIO(); err != nil {
		return nil, err
	}
	s, err := w.beginDial(e)
	if err != nil {
		return nil, err
	}
	if p, isPacket := s.(*packet); isPacket {
		err = p.Connect(e.Remote)
	} else {
		err = s.(*conn).awaitHandshake(ctx, deadline)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (w *World) beginDial(e transport.Endpoint) (transport.Stream, error) {
	b, err := w.open(e)
	if err != nil {
		return nil, err
	}
	defer b.Release()
	if e.Local != (transport.Addr{}) {
		if err := b.Bind(e.Local); err != nil {
			return nil, err
		}
	}
	if e.Protocol.IsDatagram() {
		return b.Packet(), nil
	}
	return b.Dial(e.Remote)
}

// Dial begins a connection from b's address, which it picks if b has none. It does not wait for an answer.
func (b *Binding) Dial(remote transport.Addr) (Connection, error) {
	var c *conn
	var err error
	switch {
	case b.life.IsDown():
		return nil, net.ErrClosed
	case b.Protocol.IsUnix():
		c, err = b.dialUnix(remote.Path)
	default:
		c, err = b.dialTCP(remote)
	}
	if err != nil {
		return nil, os.NewSyscallError("connect", err)
	}
	return c, nil
}

func (b *Binding) dialTCP(remote transport.Addr) (*conn, error) {
	to := b.host.world.hostAt(b.host, remote.IP)
	if to == nil {
		return nil, syscall.EHOSTUNREACH
	}
	remote, err := b.destination(remote)
	if err != nil {
		return nil, err
	}
	local := b.source(remote)
	sameEnds := func(other *Binding) bool { return other.local == local && other.remote == remote }
	if slices.ContainsFunc(b.host.ports[b.port], sameEnds) {
		return nil, syscall.EADDRNOTAVAIL
	}
	b.local = local
	b.remote = remote
	c := b.connect(to, remote)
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
