//go:build linux && (amd64 || arm64) && !race && !msan && !asan

package poll

import (
	"syscall"
	"unsafe"
)

// These calls cannot block, whatever the socket's mode, so they leave Go's scheduler out.
// They also skip the kernel's file layer that read and write go through.

func (*greenSource) receive(fd int, p []byte) (int, error) {
	return greenTransfer(syscall.SYS_RECVFROM, fd, p)
}

func (*greenSource) send(fd int, p []byte) (int, error) {
	return greenTransfer(syscall.SYS_SENDTO, fd, p)
}

func greenTransfer(trap uintptr, fd int, p []byte) (int, error) {
	n, _, errno := syscall.RawSyscall6(trap, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), syscall.MSG_DONTWAIT, 0, 0)
	if errno != 0 {
		return -1, errnoErr(errno)
	}
	return int(n), nil
}
