//go:build linux && (amd64 || arm64)

package kernel

import (
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/network"
	"github.com/greenhub/greenhub/internal/transport"
)

type option struct{ level, name, value int }

// simulatedOptions are the options that the network acts on. The rest are only remembered.
var simulatedOptions = map[[2]int]transport.Option{
	{unix.SOL_SOCKET, unix.SO_LINGER}:      transport.Linger,
	{unix.SOL_SOCKET, unix.SO_KEEPALIVE}:   transport.KeepAlive,
	{unix.IPPROTO_TCP, unix.TCP_KEEPIDLE}:  transport.KeepAliveIdle,
	{unix.IPPROTO_TCP, unix.TCP_KEEPINTVL}: transport.KeepAliveInterval,
	{unix.IPPROTO_TCP, unix.TCP_KEEPCNT}:   transport.KeepAliveCount,
}

func (s *socket) setOption(c call) {
	o := option{level: c.int(1), name: c.int(2)}
	if o.level == unix.SOL_SOCKET && o.name == unix.SO_LINGER {
		linger := pointer[unix.Linger](c, 3)
		o.value = int(linger.Linger)
		if linger.Onoff == 0 {
			o.value = -1
		}
	} else if c.int(4) >= unix.SizeofInt {
		o.value = int(*pointer[int32](c, 3))
	}
	s.options = append(slices.DeleteFunc(s.options, o.sameSetting), o)
	s.apply(o)
}

func (o option) sameSetting(other option) bool { return o.level == other.level && o.name == other.name }

func (s *socket) apply(o option) {
	if setting, ok := simulatedOptions[[2]int{o.level, o.name}]; ok && s.end != nil {
		_ = s.end.SetOption(setting, o.value) // it fails only once closed
	}
}

func (s *socket) getOption(c call) error {
	if *pointer[uint32](c, 4) != unix.SizeofInt {
		return errNotSimulated
	}
	asked := option{level: c.int(1), name: c.int(2)}
	if i := slices.IndexFunc(s.options, asked.sameSetting); i >= 0 {
		asked = s.options[i]
	}
	asksForError := asked.level == unix.SOL_SOCKET && asked.name == unix.SO_ERROR
	if conn, ok := s.end.(network.Connection); ok && asksForError {
		answered, err := conn.Dialled()
		errno, _ := errors.AsType[unix.Errno](err)
		asked.value = int(errno)
		if !answered {
			asked.value = int(unix.EINPROGRESS)
		}
	}
	*pointer[int32](c, 3) = int32(asked.value)
	return nil
}
