//go:build unix

package kernel

import (
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/pollfd"
)

// A socket is a connection or a datagram socket, and the core of a listener. Its plain fields do
// not change once it has been handed to netshim.
//
// A reactor keeps fd reachable but never the socket, so the cleanup hangs on the socket. Every
// method that uses fd therefore ends in [socket.result], which keeps the socket alive until then.
type socket struct {
	fd            *pollfd.FD
	local, remote net.Addr
	cleanup       runtime.Cleanup
	protocol      transport.Protocol
	ipv6          bool
	// customised is set once the socket may have options that we did not choose, which a listener
	// passes on to its connections.
	customised atomic.Bool
}

// newSocket takes ownership of a non-blocking descriptor.
func newSocket(sysfd int, protocol transport.Protocol, ipv6 bool) *socket {
	s := &socket{fd: pollfd.New(sysfd), protocol: protocol, ipv6: ipv6}
	s.cleanup = runtime.AddCleanup(s, closeForgotten, s.fd)
	return s
}

// result names the system call behind an errno and lets any other error through.
func (s *socket) result(call string, err error) error {
	runtime.KeepAlive(s)
	if errno, ok := err.(syscall.Errno); ok { //nolint:errorlint // a wrapped errno is someone's kill cause
		return os.NewSyscallError(call, errno)
	}
	return err
}

func (s *socket) LocalAddr() net.Addr  { return s.local }
func (s *socket) RemoteAddr() net.Addr { return s.remote }

func (s *socket) SetDeadline(dir transport.Direction, t time.Time) error {
	half := pollfd.Read
	if dir == transport.Write {
		half = pollfd.Write
	}
	return s.result("", s.fd.SetDeadline(half, t))
}

// learnLocalAddr records the address that the kernel chose.
func (s *socket) learnLocalAddr() error {
	return s.result("getsockname", s.fd.Inspect(func(sysfd int) error {
		addr, err := localAddr(sysfd)
		s.local = addr.Net(s.protocol)
		return err
	}))
}

// expose prepares for someone else to hold the descriptor.
func (s *socket) expose() {
	s.customised.Store(true)
	s.fd.ForbidShortcut()
}

// allowShortcut lets reads trust a short count, which holds only for TCP that nobody has touched.
func (s *socket) allowShortcut() {
	if s.protocol.IsTCP() && !s.customised.Load() {
		s.fd.AllowShortcut()
	}
}

func (s *socket) File(name string) (*os.File, error) {
	s.expose()
	var twin int
	err := s.fd.Inspect(func(sysfd int) (err error) {
		twin, err = duplicate(sysfd)
		return err
	})
	if err != nil {
		return nil, s.result("fcntl", err)
	}
	return os.NewFile(uintptr(twin), name), nil
}

func duplicate(sysfd int) (int, error) {
	return unix.FcntlInt(uintptr(sysfd), unix.F_DUPFD_CLOEXEC, 0)
}

func (s *socket) Raw() (syscall.RawConn, error) {
	s.expose()
	return rawSocket{s}, nil
}

type rawSocket struct{ s *socket }

func (r rawSocket) Control(f func(uintptr)) error {
	return r.s.result("poll", r.s.fd.RawControl(f))
}

func (r rawSocket) Read(f func(uintptr) bool) error {
	return r.s.result("poll", r.s.fd.RawRead(f))
}

func (r rawSocket) Write(f func(uintptr) bool) error {
	return r.s.result("poll", r.s.fd.RawWrite(f))
}
