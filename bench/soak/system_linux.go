package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// checkSystem fails unless a child process can open that many descriptors. Go
// raises the soft limit to the hard one as it starts.
func checkSystem(descriptors int) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return os.NewSyscallError("getrlimit", err)
	}
	if limit.Max < uint64(descriptors) {
		return fmt.Errorf("the soak needs %d descriptors and the hard limit is %d; raise `ulimit -Hn` or lower -connections",
			descriptors, limit.Max)
	}
	return nil
}

// denyDescriptors makes every attempt of this process to open one fail. Those
// that are open go on working.
func denyDescriptors() (restore func() error, err error) {
	var usual unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &usual); err != nil {
		return nil, os.NewSyscallError("getrlimit", err)
	}
	set := func(limit unix.Rlimit) error {
		return os.NewSyscallError("setrlimit", unix.Setrlimit(unix.RLIMIT_NOFILE, &limit))
	}
	const standardStreams = 3
	return func() error { return set(usual) }, set(unix.Rlimit{Cur: standardStreams, Max: usual.Max})
}

func countDescriptors() (int, error) {
	entries, err := os.ReadDir("/proc/self/fd")
	return len(entries) - 1, err // the listing takes one
}

// kernelQueues tells a lost wake-up, which leaves bytes unread, from a silent peer.
func kernelQueues(conn socket) string {
	if s, ok := conn.(secureSocket); ok {
		conn = s.raw
	}
	exposed, ok := conn.(syscall.Conn)
	if !ok {
		return ""
	}
	var unread, unsent int
	var inErr, outErr error
	raw, err := exposed.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			unread, inErr = unix.IoctlGetInt(int(fd), unix.SIOCINQ)
			unsent, outErr = unix.IoctlGetInt(int(fd), unix.SIOCOUTQ)
		})
	}
	if err := errors.Join(err, inErr, outErr); err != nil {
		return "; " + err.Error()
	}
	return fmt.Sprintf("; the kernel holds %d bytes unread and %d unacknowledged", unread, unsent)
}
