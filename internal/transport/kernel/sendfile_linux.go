package kernel

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

// sendfileStep bounds one system call, which nothing can interrupt.
const sendfileStep = 4 << 20

// SendFile waits for the peer on the hub and for the disk off it: a non-blocking socket does not
// keep sendfile(2) from sleeping on the file. That takes no Offload slot, which slow calls may fill.
func (s *socket) SendFile(f transport.File, limit int64) (sent int64, err error) {
	for sent < limit {
		n, err := s.sendStep(f, int(min(limit-sent, sendfileStep)), sent == 0)
		if n == 0 || err != nil {
			return sent, s.result("sendfile", err)
		}
		sent += int64(n)
	}
	return sent, nil
}

// sendStep returns 0, nil at the end of the file.
func (s *socket) sendStep(f transport.File, size int, first bool) (n int, err error) {
	// Unlike Do's call, a raw callback may park, and Close does not wait for it.
	ended := s.fd.RawWrite(func(sysfd uintptr) bool {
		n, err = wait.Detach("sendfile", func(context.Context) (int, error) {
			return sendfile(int(sysfd), f, size, first)
		})
		return err != unix.EAGAIN //nolint:errorlint // a wrapped errno is someone's kill cause
	})
	if ended != nil {
		return 0, ended
	}
	return n, err
}

func sendfile(sysfd int, f transport.File, size int, first bool) (n int, err error) {
	if first {
		// A pipe or a device could keep us waiting for ever, or fail with an EAGAIN of its own.
		if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
			return 0, errors.ErrUnsupported
		}
	}
	raw, err := f.SyscallConn()
	if err != nil {
		return 0, err
	}
	closed := raw.Control(func(source uintptr) {
		for {
			n, err = unix.Sendfile(sysfd, int(source), nil, size)
			if !errors.Is(err, unix.EINTR) {
				return
			}
		}
	})
	refused := errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
	switch {
	case closed != nil:
		return 0, closed
	case first && refused:
		return 0, errors.ErrUnsupported // Some file systems do not support sendfile.
	default:
		return max(n, 0), err
	}
}
