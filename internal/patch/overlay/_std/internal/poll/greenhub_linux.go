package poll

import (
	"internal/syscall/unix"
	"syscall"
	"unsafe"
)

const (
	greenWritable = 0x4    // POLLOUT
	greenHungUp   = 0x2000 // POLLRDHUP
)

// greenHasRoom reports whether a write of size bytes is sure not to wait.
func greenHasRoom(fd, size int) bool { return size <= greenPipeRoom && greenHolds(fd, greenWritable) }

// greenPeerClosed reports whether the peer of a stream will send no more.
func greenPeerClosed(fd int) bool { return greenHolds(fd, greenHungUp) }

// greenHolds reports whether one of events, a hang-up or an error holds now.
func greenHolds(fd int, events int16) bool {
	entry := struct {
		fd              int32
		events, revents int16
	}{fd: int32(fd), events: events}
	var now syscall.Timespec
	for {
		n, _, errno := syscall.RawSyscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&entry)), 1, uintptr(unsafe.Pointer(&now)), 0, 0, 0)
		if errno != syscall.EINTR {
			return errno == 0 && n == 1
		}
	}
}

// greenQueuedBytes returns what a stream or a pipe holds to be read; zero for a listener.
func greenQueuedBytes(fd int) int {
	var n int32
	_, _, _ = syscall.RawSyscall(syscall.SYS_IOCTL, uintptr(fd), syscall.TIOCINQ, uintptr(unsafe.Pointer(&n))) // a failure leaves n zero
	return int(n)
}

func greenOnlyReads(fd int) bool {
	flags, err := unix.Fcntl(fd, syscall.F_GETFL, 0)
	return err == nil && flags&syscall.O_ACCMODE == syscall.O_RDONLY
}

// spliceDrain, like Read, says how much of a stream it has taken.
func spliceDrain(pipefd int, sock *FD, max int) (int, error) {
	n, err := spliceDrainUnpatched(pipefd, sock, max)
	sock.pd.green.late.consumed(n)
	return n, err
}
