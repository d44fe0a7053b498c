//go:build unix

package kernel

import (
	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/transport/pollfd"
)

// Close never blocks the hub. Under SO_LINGER close(2) sleeps until the peer has the data, even on
// a non-blocking socket. The kernel is asked, since the option may have been inherited or set
// through the descriptor.
func (s *socket) Close() error {
	if s.customised.Load() && lingers(s.fd) {
		s.fd.SetSlowClose(true)
	}
	s.cleanup.Stop()
	return s.result("close", s.fd.Close())
}

// closeForgotten closes the descriptor of an unreachable socket. Nobody is left to wait for the
// peer or to hear of a failure, and other cleanups are queued behind this one.
func closeForgotten(fd *pollfd.FD) {
	if lingers(fd) {
		_ = fd.Inspect(func(sysfd int) error { return setLinger(sysfd, -1) })
	}
	_ = fd.Close()
}

func lingers(fd *pollfd.FD) bool {
	var linger *unix.Linger
	err := fd.Inspect(func(sysfd int) (err error) {
		linger, err = unix.GetsockoptLinger(sysfd, unix.SOL_SOCKET, unix.SO_LINGER)
		return err
	})
	return err == nil && linger.Onoff != 0 && linger.Linger != 0
}
