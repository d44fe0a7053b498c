//go:build unix

package kernel

import (
	"io"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/pollfd"
)

var _ transport.Packet = (*socket)(nil)

func (s *socket) ReadFrom(p []byte) (n int, from transport.Addr, err error) {
	err = s.fd.Do(pollfd.Read, "ReadFrom", func(sysfd int) (err error) {
		n, from, err = receiveFrom(sysfd, p)
		return err
	})
	if err != nil {
		return 0, transport.Addr{}, s.result("recvfrom", err)
	}
	s.consumed(n)
	atEnd := n == 0 && len(p) > 0 && !s.protocol.IsDatagram()
	if atEnd {
		return 0, transport.Addr{}, io.EOF
	}
	return n, from, nil
}

func (s *socket) WriteTo(p []byte, to transport.Addr) (int, error) {
	to, err := s.inFamily(to)
	if err != nil {
		return 0, err
	}
	err = s.fd.Do(pollfd.Write, "WriteTo", func(sysfd int) error { return sendTo(sysfd, p, to) })
	if err != nil {
		return 0, s.result("sendto", err)
	}
	return len(p), nil
}

func (s *socket) ReadMessage(p, control []byte) (m transport.Message, err error) {
	var from unix.Sockaddr
	err = receiveDescriptors(s.fd, "ReadMsg", func(sysfd int) (err error) {
		m.N, m.ControlN, m.Flags, from, err = receiveMessage(sysfd, p, control)
		return err
	})
	if err != nil {
		return transport.Message{}, s.result("recvmsg", err)
	}
	// Given no room for data, x/sys reads a byte of its own to fetch the control data.
	m.N = min(m.N, len(p))
	gotNothing := m.N == 0 && m.ControlN == 0 && len(p) > 0
	if gotNothing && !s.protocol.IsDatagram() {
		return transport.Message{}, io.EOF
	}
	s.consumed(m.N)
	m.From = fromSockaddr(from)
	return m, nil
}

// consumed follows a call of Do that has read n bytes.
func (s *socket) consumed(n int) {
	if s.protocol == transport.Unix {
		s.fd.Consumed(n)
	}
}

func (s *socket) WriteMessage(p, control []byte, to *transport.Addr) (n, controlN int, err error) {
	var target unix.Sockaddr
	if to != nil {
		addr, err := s.inFamily(*to)
		if err != nil {
			return 0, 0, err
		}
		target = toSockaddr(addr)
	}
	err = s.fd.Do(pollfd.Write, "WriteMsg", func(sysfd int) (err error) {
		n, err = unix.SendmsgN(sysfd, p, control, target, 0)
		return err
	})
	if err != nil {
		return 0, 0, s.result("sendmsg", err)
	}
	return n, len(control), nil
}
