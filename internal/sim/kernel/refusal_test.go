//go:build linux && (amd64 || arm64)

package kernel

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestCallsAreNamedAsOnLinux(t *testing.T) {
	for trap, want := range map[uintptr]string{
		unix.SYS_READ: "read", unix.SYS_MREMAP: "mremap", unix.SYS_RSEQ: "rseq", unix.SYS_PIDFD_SEND_SIGNAL: "pidfd_send_signal",
		unix.SYS_FCHMODAT2: "fchmodat2", 400: "system call 400", 9999: "system call 9999",
	} {
		if got := callName(trap); got != want {
			t.Errorf("call %d is %q, want %q", trap, got, want)
		}
	}
}
