package poll

import (
	"syscall"
	"unsafe"
)

const (
	greenPipeRoom = 4096 // what a pipe that is ready for writing is sure to take
	greenWritable = 0x4  // POLLOUT
)

func greenHasRoom(fd, size int) bool {
	if size > greenPipeRoom {
		return false
	}
	entry := struct {
		fd              int32
		events, revents int16
	}{fd: int32(fd), events: greenWritable}
	var now syscall.Timespec
	for {
		n, _, errno := syscall.RawSyscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&entry)), 1, uintptr(unsafe.Pointer(&now)), 0, 0, 0)
		if errno != syscall.EINTR {
			return errno == 0 && n == 1
		}
	}
}
