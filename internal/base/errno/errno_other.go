//go:build !windows

package errno

import "syscall"

// The errors.
const (
	AddrInUse   = syscall.EADDRINUSE
	BrokenPipe  = syscall.EPIPE
	ConnRefused = syscall.ECONNREFUSED
	ConnReset   = syscall.ECONNRESET
	Invalid     = syscall.EINVAL
	MessageSize = syscall.EMSGSIZE
	NotASocket  = syscall.ENOTSOCK
)
