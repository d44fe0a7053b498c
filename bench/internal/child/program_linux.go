package child

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// startTied starts a process that lasts no longer than the calling thread.
func startTied(cores []int, cmd *exec.Cmd) error {
	if len(cores) > 0 {
		if err := pinThread(cores); err != nil {
			return err
		}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd.Start()
}

// CPUTime returns the user and system time of all the program's threads.
func (p *Program) CPUTime() (time.Duration, error) {
	// This is the clock that clock_getcpuclockid names. Unlike the figures in
	// /proc, it is not rounded to ticks, of which a round has only ten.
	clock := ^int32(p.cmd.Process.Pid)<<3 | 2
	var used unix.Timespec
	err := unix.ClockGettime(clock, &used)
	return time.Duration(used.Nano()), os.NewSyscallError("clock_gettime", err)
}

// Memory returns the program's resident anonymous bytes: heap and stacks,
// without code or the kernel's socket buffers.
func (p *Program) Memory() (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	_, field, _ := strings.Cut(string(status), "RssAnon:")
	var kib int64
	if _, err := fmt.Sscan(field, &kib); err != nil {
		return 0, fmt.Errorf("reading RssAnon: %w", err)
	}
	return kib << 10, nil
}
