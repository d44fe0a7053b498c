//go:build linux && (amd64 || arm64)

package kernel

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// lockRetry is how often a wait for a file's lock tries again.
const lockRetry = time.Millisecond

func (k *Kernel) fileCall(c call) (int64, error) {
	for {
		result, err, handled := k.process().fileCall(c)
		if !handled {
			return 0, errNotSimulated
		}
		mustRetry := c.waitsForLock() && errors.Is(err, unix.EAGAIN)
		if !mustRetry {
			return result, err
		}
		if cancelled := core.Current().Sleep(lockRetry); cancelled != nil {
			return result, err
		}
	}
}

// waitsForLock reports whether c takes a file's lock, and would wait for it on Linux.
func (c call) waitsForLock() bool {
	switch c.trap {
	case unix.SYS_FLOCK:
		return c.int(1)&unix.LOCK_NB == 0
	case unix.SYS_FCNTL:
		return c.int(1) == unix.F_SETLKW || c.int(1) == unix.F_OFD_SETLKW
	}
	return false
}
