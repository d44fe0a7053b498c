//go:build unix

package kernel

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/pollfd"
)

// redials is how often a dial is repeated because the kernel chose a bad local port.
const redials = 2

// Dial connects a new socket.
func (Network) Dial(ctx context.Context, e transport.Endpoint, deadline time.Time) (transport.Stream, error) {
	for attempt := 0; ; attempt++ {
		s, err := dial(ctx, e, deadline)
		mayRedial := attempt < redials && e.Protocol.IsTCP() && e.Local.Port == 0
		switch {
		case err == nil && mayRedial && s.connectedToItself():
			s.discard()
		case err == nil:
			return s, nil
		case !mayRedial || !errors.Is(err, unix.EADDRNOTAVAIL):
			return nil, err
		}
	}
}

// connectedToItself detects a dial to an idle local port that was given that very port as its
// source, which TCP takes for a simultaneous open.
func (s *socket) connectedToItself() bool {
	type hasAddrPort interface{ AddrPort() netip.AddrPort }
	return s.local.(hasAddrPort).AddrPort() == s.remote.(hasAddrPort).AddrPort()
}

func dial(ctx context.Context, e transport.Endpoint, deadline time.Time) (*socket, error) {
	localDecides := !e.Remote.IP.IsValid() && !e.Local.IsWildcard()
	fromIPv6 := localDecides && e.Local.IP.Is6()
	ipv6 := e.Protocol.OnlyIPv6() || e.Remote.IP.Is6() || fromIPv6
	s, err := open(e.Protocol, ipv6)
	if err != nil {
		return nil, err
	}
	if err := s.establish(ctx, e, deadline); err != nil {
		s.discard()
		return nil, err
	}
	s.allowShortcut()
	return s, nil
}

func (s *socket) establish(ctx context.Context, e transport.Endpoint, deadline time.Time) error {
	if err := s.control(e, e.Remote); err != nil {
		return err
	}
	if e.Local != (transport.Addr{}) {
		if err := s.bind(e.Local); err != nil {
			return err
		}
	}
	target := e.Remote
	if !s.protocol.IsUnix() && target.IsWildcard() {
		// No host means this machine, which not every kernel takes for granted.
		target.IP = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		if s.ipv6 {
			target.IP = netip.IPv6Loopback()
		}
	}
	target, err := s.inFamily(target)
	if err != nil {
		return err
	}
	if err := s.connectWithin(ctx, deadline, target); err != nil {
		return err
	}
	return s.learnLocalAddr()
}

// connectWithin borrows the write deadline to bound connect.
func (s *socket) connectWithin(ctx context.Context, deadline time.Time, target transport.Addr) error {
	if err := s.SetDeadline(transport.Write, deadline); err != nil {
		return err
	}
	stop := func() bool { return true }
	if ctx.Done() != nil {
		stop = context.AfterFunc(ctx, func() {
			_ = s.SetDeadline(transport.Write, time.Unix(1, 0)) // This fails only if the dial is over.
		})
	}
	err := s.connect(target)
	if !stop() {
		// Even a connection that made it is lost: the past deadline may land at any moment.
		return ctx.Err()
	}
	if err != nil {
		return err
	}
	return s.SetDeadline(transport.Write, time.Time{})
}

// connect calls connect(2) before the descriptor's first park registers it, because a socket that
// is not yet connecting reports a hang-up, which would be remembered.
func (s *socket) connect(target transport.Addr) error {
	var started bool
	var verdict error // It is kept from Do, which would park on the EAGAIN of a full Unix backlog.
	err := s.fd.Do(pollfd.Write, "Dial", func(sysfd int) error {
		if !started {
			started = true
			verdict = unix.Connect(sysfd, toSockaddr(target))
		}
		if inProgress(verdict) {
			target, verdict = connectOutcome(sysfd, target)
		}
		if inProgress(verdict) {
			return unix.EAGAIN
		}
		return nil
	})
	if err == nil {
		err = verdict
	}
	if err == nil {
		s.remote = target.Net(s.protocol)
	}
	return s.result("connect", err)
}

func inProgress(err error) bool {
	return errors.Is(err, unix.EINPROGRESS) || errors.Is(err, unix.EALREADY) || errors.Is(err, unix.EINTR)
}

// connectOutcome asks how a connect to target is going. Writability proves nothing, and neither
// does a clear SO_ERROR: only a socket that has a peer is connected.
func connectOutcome(sysfd int, target transport.Addr) (peer transport.Addr, err error) {
	code, err := unix.GetsockoptInt(sysfd, unix.SOL_SOCKET, unix.SO_ERROR)
	if err != nil {
		return target, err
	}
	if code != 0 {
		return target, unix.Errno(code)
	}
	peer, err = peerAddr(sysfd)
	if err != nil {
		return target, unix.EINPROGRESS
	}
	return peer, nil
}
