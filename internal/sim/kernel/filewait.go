//go:build linux && (amd64 || arm64)

package kernel

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sim/network"
)

const (
	lockRetry   = time.Millisecond     // how often a wait for a file's lock tries again
	slowestSync = 2 * time.Millisecond // a sync takes time, so that a crash can come between it and a write
)

func (k *Kernel) fileCall(c call) (int64, error) {
	switch c.trap {
	case unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_SYNC:
		duration := 1 + time.Duration(k.random()%uint64(slowestSync))
		network.ScheduleOf(core.Current()).Occupy("a sync", duration)
	}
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
