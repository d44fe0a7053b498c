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
