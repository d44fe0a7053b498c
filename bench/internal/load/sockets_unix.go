//go:build unix

package load

import (
	"errors"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// sockets are blocking TCP connections, known by their index and unknown to
// Go's own poller, which would otherwise be woken by every reply.
type sockets struct {
	fds []int
	watcher
}

func dial(address string, count int) (*sockets, error) {
	s := new(sockets)
	for range count {
		fd, err := dialOne(address)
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

// dialOne has package net connect, and keeps only a copy of the descriptor.
func dialOne(address string) (int, error) {
	conn, err := net.DialTimeout("tcp", address, 20*time.Second)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	file, err := conn.(*net.TCPConn).File()
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if err := unix.SetNonblock(int(file.Fd()), false); err != nil {
		return 0, os.NewSyscallError("fcntl", err)
	}
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	return fd, os.NewSyscallError("fcntl", err)
}

// wait returns the sockets that can be read without blocking, at least one.
func (s *sockets) wait(patience time.Duration) ([]int, error) {
	for {
		ready, err := s.poll(int(patience.Milliseconds()))
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err == nil && len(ready) == 0 {
			err = errStalled
		}
		return ready, err
	}
}

func (s *sockets) read(i int, buf []byte) (int, error) {
	n, err := unix.Read(s.fds[i], buf)
	return n, os.NewSyscallError("read", err)
}

func (s *sockets) write(i int, data []byte) error {
	for len(data) > 0 {
		n, err := unix.Write(s.fds[i], data)
		if err != nil {
			return os.NewSyscallError("write", err)
		}
		data = data[n:]
	}
	return nil
}

func (s *sockets) close() {
	s.unwatch()
	for _, fd := range s.fds {
		unix.Close(fd)
	}
}
