//go:build !linux

package poll

import "syscall"

// greenPipeRoom is zero because readiness is not checked here: package syscall
// has no poll, and macOS refuses it for terminals.
const greenPipeRoom = 0

func greenReady(fd int, _ int16) bool {
	var stat syscall.Stat_t
	return syscall.Fstat(fd, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFREG
}
