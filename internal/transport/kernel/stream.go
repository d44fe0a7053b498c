//go:build unix

package kernel

import (
	"io"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/pollfd"
)

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.fd.Read(p)
	gotNothing := n == 0 && err == nil && len(p) > 0
	if gotNothing && !s.protocol.IsDatagram() {
		return 0, io.EOF
	}
	return n, s.result("read", err)
}

func (s *socket) Write(p []byte) (int, error) {
	n, err := s.fd.Write(p)
	return n, s.result("write", err)
}

func (s *socket) Shutdown(dir transport.Direction) error {
	how := unix.SHUT_RD
	if dir == transport.Write {
		how = unix.SHUT_WR
	}
	return s.result("shutdown", s.fd.Inspect(func(sysfd int) error { return unix.Shutdown(sysfd, how) }))
}

func (s *socket) WaitReadable() error { return s.result("poll", s.fd.WaitReady(pollfd.Read)) }
func (s *socket) WaitHangup() error   { return s.result("poll", s.fd.WaitHangup()) }

func (s *socket) OnHangup(fn func()) (stop func()) {
	defer runtime.KeepAlive(s)
	return s.fd.OnHangup(fn)
}

func (s *socket) BatchWrites(on bool) { s.Pacer().BatchWrites(on) }
func (s *socket) Pacer() *wait.Pacer  { return s.fd.Pacer() }
