package poll

import (
	"syscall"
	"unsafe"
)

// greenPipeRoom is how much a pipe that is ready for writing is sure to take.
const greenPipeRoom = 4096

func greenReady(fd int, event int16) bool {
	entry := struct {
		fd              int32
		events, revents int16
	}{fd: int32(fd), events: event}
	var now syscall.Timespec
	for {
		n, _, errno := syscall.RawSyscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&entry)), 1, uintptr(unsafe.Pointer(&now)), 0, 0, 0)
		if errno != syscall.EINTR {
			return errno == 0 && n == 1
		}
	}
}
