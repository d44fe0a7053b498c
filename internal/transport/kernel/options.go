//go:build unix

package kernel

import (
	"errors"
	"math"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
)

// missing stands for a socket option that this system lacks.
const missing = -1

type sockopt struct{ level, name int }

var sockopts = [...]sockopt{
	transport.ReadBuffer:        {unix.SOL_SOCKET, unix.SO_RCVBUF},
	transport.WriteBuffer:       {unix.SOL_SOCKET, unix.SO_SNDBUF},
	transport.NoDelay:           {unix.IPPROTO_TCP, unix.TCP_NODELAY},
	transport.KeepAlive:         {unix.SOL_SOCKET, unix.SO_KEEPALIVE},
	transport.KeepAliveIdle:     {unix.IPPROTO_TCP, tcpKeepIdle},
	transport.KeepAliveInterval: {unix.IPPROTO_TCP, tcpKeepInterval},
	transport.KeepAliveCount:    {unix.IPPROTO_TCP, tcpKeepCount},
}

func (s *socket) SetOption(option transport.Option, value int) error {
	value = min(value, math.MaxInt32) // the kernel takes a C int
	if option != transport.Linger {
		return s.set(sockopts[option], value)
	}
	s.customised.Store(true)
	return s.result("setsockopt", s.fd.Inspect(func(sysfd int) error { return setLinger(sysfd, value) }))
}

func (s *socket) set(option sockopt, value int) error {
	if option.name == missing {
		return errors.ErrUnsupported
	}
	return s.result("setsockopt", s.fd.Inspect(func(sysfd int) error {
		return unix.SetsockoptInt(sysfd, option.level, option.name, value)
	}))
}

func setLinger(sysfd, seconds int) error {
	var linger unix.Linger
	if seconds >= 0 {
		linger = unix.Linger{Onoff: 1, Linger: int32(seconds)}
	}
	return unix.SetsockoptLinger(sysfd, unix.SOL_SOCKET, soLingerSeconds, &linger)
}
