//go:build unix && !darwin && !aix

package poller

import "golang.org/x/sys/unix"

// openPipe makes a pipe that is closed on exec.
func openPipe(ends []int) error { return unix.Pipe2(ends, unix.O_CLOEXEC) }
