//go:build unix

package child

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// CPUTime returns the user and system time of all the threads of this process.
func CPUTime() (time.Duration, error) {
	var usage unix.Rusage
	if err := unix.Getrusage(unix.RUSAGE_SELF, &usage); err != nil {
		return 0, os.NewSyscallError("getrusage", err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), nil
}
