//go:build unix

package portable

import (
	"cmp"
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

const dataTruncated, controlTruncated = syscall.MSG_TRUNC, syscall.MSG_CTRUNC

func onDescriptor(h handle, call func(fd int) error) error {
	raw, err := h.SyscallConn()
	if err != nil {
		return err
	}
	if closed := raw.Control(func(fd uintptr) { err = call(int(fd)) }); closed != nil {
		return closed
	}
	return err
}

// fileOf avoids h.File, whose Fd method makes the socket blocking. Close could then not end a
// fetch, and would wait for it on the hub.
func fileOf(h handle, name string) (f *os.File, err error) {
	err = onDescriptor(h, func(fd int) error {
		twin, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
		if err == nil {
			f = os.NewFile(uintptr(twin), name)
		}
		return os.NewSyscallError("fcntl", err)
	})
	return f, err
}

// severed reports whether a TCP connection is gone, rather than half closed.
func severed(h handle) bool {
	return onDescriptor(h, func(fd int) error {
		_, err := unix.Getpeername(fd)
		return err
	}) != nil
}

// closeReadEndsFetch is true because a read then returns what the system still holds, or the end.
const closeReadEndsFetch = true

// roomForNext waits for a message, and returns buf or else a larger buffer that it fits in.
func roomForNext(h handle, buf []byte) ([]byte, error) {
	raw, err := h.SyscallConn()
	if err != nil {
		return buf, err
	}
	ended := raw.Read(func(fd uintptr) bool {
		for {
			var n int
			n, _, err = unix.Recvfrom(int(fd), buf, unix.MSG_PEEK)
			switch {
			case errors.Is(err, unix.EINTR):
			case n == len(buf):
				buf = make([]byte, 4*n)
			default:
				return !errors.Is(err, unix.EAGAIN)
			}
		}
	})
	return buf, cmp.Or(ended, os.NewSyscallError("recvfrom", err))
}

// writeNow sends as much of p as the system takes without waiting.
func writeNow(h handle, p []byte) (n int, err error) {
	err = onDescriptor(h, func(fd int) (err error) {
		n, err = unix.Write(fd, p)
		if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
			return nil
		}
		return os.NewSyscallError("write", err)
	})
	return max(n, 0), bare(err)
}
