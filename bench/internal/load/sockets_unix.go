//go:build unix

package load

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// sockets are blocking TCP connections, known by their index and unknown to
// Go's own poller, which would otherwise be woken by every reply.
type sockets struct {
	server unix.SockaddrInet4
	fds    []int
	watcher
}

func dial(address string, count int) (*sockets, error) {
	server, err := netip.ParseAddrPort(address)
	if err != nil || !server.Addr().Is4() || !server.Addr().IsLoopback() {
		return nil, fmt.Errorf("load: %q is not an IPv4 loopback address with a port", address)
	}
	s := &sockets{server: unix.SockaddrInet4{Addr: server.Addr().As4(), Port: int(server.Port())}}
	for range count {
		fd, err := s.connect()
		if err != nil {
			s.close()
			return nil, err
		}
		s.fds = append(s.fds, fd)
	}
	if err := s.watch(s.fds); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// connect makes a socket that leaves no TIME_WAIT behind: hundreds of thousands
// of those would use up the ports, and slow whoever is measured next.
func (s *sockets) connect() (int, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
	if err != nil {
		return -1, os.NewSyscallError("socket", err)
	}
	err = unix.Connect(fd, &s.server)
	for errors.Is(err, unix.EINTR) || errors.Is(err, unix.EALREADY) {
		err = unix.Connect(fd, &s.server)
	}
	if err == nil || errors.Is(err, unix.EISCONN) {
		err = errors.Join(
			unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
			unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}))
	}
	if err != nil {
		unix.Close(fd)
		return -1, os.NewSyscallError("connect", err)
	}
	return fd, nil
}

// hangUp lets the server read a plain end of stream before the reset.
func hangUp(fd int) {
	_ = unix.Shutdown(fd, unix.SHUT_WR) // fails only if the server has hung up first
	unix.Close(fd)
}

// redial replaces a connection with a new one.
func (s *sockets) redial(i int) error {
	fd, err := s.connect()
	if err != nil {
		return err
	}
	hangUp(s.fds[i])
	s.fds[i] = fd
	return s.add(i, fd)
}

// wait returns the sockets that can be read without blocking: at least one,
// unless timeout is 0.
func (s *sockets) wait(timeout time.Duration) ([]int, error) {
	for {
		ready, err := s.poll(int(timeout.Milliseconds()))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err == nil && len(ready) == 0 && timeout > 0 {
			err = errStalled
		}
		return ready, err
	}
}

// await reads a socket that may have nothing yet.
func (s *sockets) await(i int, buf []byte) (int, error) {
	n, err := unix.Read(s.fds[i], buf)
	if n == 0 {
		return 0, io.EOF
	}
	return max(n, 0), os.NewSyscallError("read", err)
}

func (s *sockets) close() {
	s.unwatch()
	for _, fd := range s.fds {
		hangUp(fd)
	}
}
