//go:build linux && (amd64 || arm64)

package kernel

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// One owner takes and drops locks, and another asks about them. With more
// owners, Linux does not promise which lock in the way it would name.
func TestRecordLocksAgreeWithLinux(t *testing.T) {
	path := t.TempDir() + "/f"
	if err := os.WriteFile(path, make([]byte, 20), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, set := range []int{unix.F_SETLK, unix.F_OFD_SETLK} {
		var logs [2][]string
		for i, k := range []*fileKernel{{}, {p: newFileProcess("/")}} {
			for slot := range 2 {
				fd, _ := k.call(unix.SYS_OPENAT, unix.AT_FDCWD, path, unix.O_RDWR)
				k.fds[slot] = int(fd)
			}
			_, _ = k.call(unix.SYS_LSEEK, k.fds[0], 5, 0)
			r := rand.New(rand.NewPCG(1, 0))
			for step := range 2000 {
				slot := step % 2
				lock := &unix.Flock_t{Type: oneOf[int16](r, unix.F_RDLCK, unix.F_WRLCK), Whence: int16(r.IntN(3)), Start: r.Int64N(25) - 5, Len: r.Int64N(12) - 4}
				if slot == 0 && r.IntN(3) == 0 {
					lock.Type = unix.F_UNLCK
				}
				asked := *lock
				_, err := k.call(unix.SYS_FCNTL, k.fds[slot], []int{set, unix.F_OFD_GETLK}[slot], unsafe.Pointer(lock))
				lock.Pid = min(lock.Pid, 1)
				logs[i] = append(logs[i], fmt.Sprint(asked, *lock, err))
			}
			k.replace(0, -1)
			k.replace(1, -1)
		}
		for i, want := range logs[0] {
			if got := logs[1][i]; got != want {
				t.Fatalf("step %d:\nsimulated %s\nLinux     %s", i, got, want)
			}
		}
	}
}
