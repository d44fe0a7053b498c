//go:build !race && !msan && !asan

package pollfd

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// quickTransfer reads or writes a descriptor that cannot block, sparing the
// scheduler the bookkeeping of a blocking system call.
// For a TCP socket it uses the socket calls, which skip the kernel's file layer.
func quickTransfer(dir Direction, sysfd int, p []byte, tcp bool) (int, syscall.Errno) {
	traps := [2]uintptr{Read: unix.SYS_READ, Write: unix.SYS_WRITE}
	if tcp {
		traps = [2]uintptr{Read: unix.SYS_RECVFROM, Write: unix.SYS_SENDTO}
	}
	n, _, errno := syscall.RawSyscall6(traps[dir&1], uintptr(sysfd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), 0, 0, 0)
	return int(n), errno
}
