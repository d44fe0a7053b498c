//go:build linux && (amd64 || arm64)

package kernel

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// Every simulated process is the one child of init, and runs as root.
const (
	parentPID = 1
	ownPID    = 2
	rootID    = 0
)

// mostOpenFiles is the limit that Linux usually allows a service. Programs size tables by it.
const mostOpenFiles = 1 << 20

// ownCall answers the calls by which a process asks about itself, signals itself or ends.
func (k *Kernel) ownCall(c call) (result int64, err error, handled bool) {
	switch c.trap {
	case unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_GETPGID, unix.SYS_GETSID:
		result = ownPID
	case unix.SYS_GETPPID:
		result = parentPID
	case unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID:
		result = rootID
	case unix.SYS_GETRESUID, unix.SYS_GETRESGID:
		for i := range 3 {
			*pointer[uint32](c, i) = rootID
		}
	case unix.SYS_GETGROUPS: // it is in no other group
	case unix.SYS_GETRLIMIT:
		err = resourceLimit(ownPID, c.int(0), nil, pointer[unix.Rlimit](c, 1))
	case unix.SYS_SETRLIMIT:
		err = resourceLimit(ownPID, c.int(0), pointer[unix.Rlimit](c, 1), nil)
	case unix.SYS_PRLIMIT64:
		err = resourceLimit(c.int(0), c.int(1), pointer[unix.Rlimit](c, 2), pointer[unix.Rlimit](c, 3))
	case unix.SYS_KILL:
		err = k.kill(c.int(0), syscall.Signal(c.int(1)))
	case unix.SYS_TGKILL:
		err = k.kill(c.int(0), syscall.Signal(c.int(2)))
	case unix.SYS_EXIT_GROUP:
		k.Run.Exit(c.int(0))
	default:
		return 0, nil, false
	}
	return result, err, true
}

// resourceLimit reads and sets a limit. No limit is enforced, so none can be changed.
func resourceLimit(pid, resource int, wanted, old *unix.Rlimit) error {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}
	if resource == unix.RLIMIT_NOFILE {
		limit = unix.Rlimit{Cur: mostOpenFiles, Max: mostOpenFiles}
	}
	switch {
	case pid != 0 && pid != ownPID:
		return unix.ESRCH
	case resource < 0 || resource > unix.RLIMIT_RTTIME:
		return unix.EINVAL
	case wanted != nil && *wanted != limit:
		return refuseWith("a new limit")
	}
	if old != nil {
		*old = limit
	}
	return nil
}
