//go:build linux && (amd64 || arm64)

package kernel

import (
	"slices"

	"golang.org/x/sys/unix"
)

var memoryCalls = []uintptr{unix.SYS_MUNMAP, unix.SYS_MADVISE, unix.SYS_MPROTECT}

// isAboutMemory reports whether c maps or manages memory, which is not simulated.
func (c call) isAboutMemory() bool {
	if c.trap == unix.SYS_MMAP {
		return c.int(3)&unix.MAP_ANONYMOUS != 0
	}
	return slices.Contains(memoryCalls, c.trap)
}

func (k *Kernel) memoryCall(c call) (int64, error) { return c.passOn() }
