package rawsys

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Recv reads from a socket. It fails with EAGAIN rather than wait.
func Recv(fd int, buf []byte) (int, error) {
	return result(unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd),
		uintptr(unsafe.Pointer(unsafe.SliceData(buf))), uintptr(len(buf)), unix.MSG_DONTWAIT, 0, 0))
}

// Send writes all of data to a blocking socket. Only what does not fit at once
// goes through the scheduler.
func Send(fd int, data []byte) error {
	n, err := result(unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd),
		uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0))
	if errors.Is(err, unix.EAGAIN) {
		err = nil
	}
	for err == nil && n < len(data) {
		data = data[n:]
		n, err = unix.Write(fd, data)
	}
	return err
}

// EpollWait keeps the caller's thread from the scheduler, so the wait must be short.
func EpollWait(epoll int, events []unix.EpollEvent, milliseconds int) (int, error) {
	return result(unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll),
		uintptr(unsafe.Pointer(unsafe.SliceData(events))), uintptr(len(events)), uintptr(milliseconds), 0, 0))
}

func result(n, _ uintptr, errno unix.Errno) (int, error) {
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
