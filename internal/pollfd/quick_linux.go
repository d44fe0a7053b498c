//go:build !race && !msan && !asan

package pollfd

import (
	"syscall"
	"unsafe"
)

// quickTransfer reads or writes a descriptor that cannot block, sparing the
// scheduler the bookkeeping of a blocking system call.
func quickTransfer(dir Direction, sysfd int, p []byte) (int, syscall.Errno) {
	trap := uintptr(syscall.SYS_READ)
	if dir == Write {
		trap = syscall.SYS_WRITE
	}
	n, _, errno := syscall.RawSyscall(trap, uintptr(sysfd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	return int(n), errno
}
