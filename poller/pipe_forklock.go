//go:build darwin || aix

package poller

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// openPipe makes a pipe that is closed on exec. It never waits for ForkLock: the caller may have a
// hub's baton, which in a patched build the lock's holder may need. At worst a child inherits the
// pipe, whose end of file nobody waits for.
func openPipe(ends []int) error {
	if syscall.ForkLock.TryRLock() {
		defer syscall.ForkLock.RUnlock()
	}
	if err := unix.Pipe(ends); err != nil {
		return err
	}
	unix.CloseOnExec(ends[0])
	unix.CloseOnExec(ends[1])
	return nil
}
