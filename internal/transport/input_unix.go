//go:build unix

package transport

import (
	"errors"

	"golang.org/x/sys/unix"
)

// HasInput asks the system, without waiting, whether a client or a message is queued at a socket.
func HasInput(fd uintptr) bool {
	query := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}} //nolint:gosec // a descriptor is a C int
	for {
		if _, err := unix.Poll(query, 0); !errors.Is(err, unix.EINTR) {
			return query[0].Revents&unix.POLLIN != 0
		}
	}
}

// messageBuffer returns the size of the receive buffer, if fd is a socket that carries messages.
func messageBuffer(fd uintptr) (size int, ok bool) {
	kind, err := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TYPE)
	if err != nil || kind == unix.SOCK_STREAM {
		return 0, false
	}
	size, err = unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF)
	return size, err == nil
}

// queuedBytes returns what a stream holds to be read; zero for a listener.
func queuedBytes(fd uintptr) int {
	n, err := unix.IoctlGetInt(int(fd), inputQueueSize)
	if err != nil {
		return 0
	}
	return n
}

// KeepNonblocking undoes the blocking mode that a holder of one of fd's duplicates may have set.
func KeepNonblocking(fd uintptr) {
	_ = unix.SetNonblock(int(fd), true) // fails only if fd is bad, which the next call reports
}
