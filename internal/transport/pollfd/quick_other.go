//go:build unix && (!linux || race || msan || asan)

package pollfd

import "syscall"

// quickTransfer goes through package syscall: raw calls are stable only on
// Linux, and the sanitizers must see what the kernel does to p.
func quickTransfer(dir Direction, sysfd int, p []byte, _ bool) (int, syscall.Errno) {
	return ordinaryTransfer(dir, sysfd, p)
}
