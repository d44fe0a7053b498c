//go:build !linux

package poll

import (
	"syscall"
	"unsafe"
)

// greenHasRoom cannot tell here: package syscall has no poll, and macOS refuses
// it for terminals.
func greenHasRoom(_, _ int) bool { return false }

// greenOnlyReads need not tell here, where the ends of a pipe cannot be matched.
func greenOnlyReads(int) bool { return false }

// greenPeerClosed reports whether a stream is at its end. Without poll, it cannot see past unread data.
func greenPeerClosed(fd int) bool {
	var next [1]byte
	n, _, err := syscall.Recvfrom(fd, next[:], syscall.MSG_PEEK|syscall.MSG_DONTWAIT)
	atEnd := n == 0 && err == nil
	return atEnd || err == syscall.ECONNRESET
}

// greenQueuedBytes returns what a stream or a pipe holds to be read; zero for a listener.
func greenQueuedBytes(fd int) int {
	const inputQueueSize = 0x4004667f // FIONREAD
	var n int32
	_, _, _ = syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), inputQueueSize, uintptr(unsafe.Pointer(&n))) // a failure leaves n zero
	return int(n)
}
