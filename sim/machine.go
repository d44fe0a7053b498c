package sim

import (
	"fmt"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/sim/disk"
	"github.com/greenhub/greenhub/internal/sim/network"
	simruntime "github.com/greenhub/greenhub/internal/sim/runtime"
)

// patched returns h's machine, for a method that only package time or os would notice.
func (h *Host) patched(caller string) *network.Host {
	if !simruntime.Available() {
		panic("sim: " + caller + " needs a patched build on Linux; use `go tool greenhub` in place of `go`")
	}
	return h.on(caller)
}

// ShiftClock moves h's wall clock by d, either way, for the rest of the run. At its
// start that is skew, and later a step. As on a real machine, timers and the differences
// between times that carry a monotonic reading are not affected. It needs a patched build.
func (h *Host) ShiftClock(d time.Duration) {
	machine := h.patched("Host.ShiftClock")
	machine.ClockOffset += d
	machine.NoteFault("shift the clock by " + d.String())
}

// SetDiskCapacity sets how many bytes the files that h has written may hold. Beyond
// that, writes fail with ENOSPC. Negative, the default, is no limit. It needs a patched build.
func (h *Host) SetDiskCapacity(bytes int64) {
	machine := h.patched("Host.SetDiskCapacity")
	machine.Disk().SetCapacity(bytes)
	if bytes < 0 {
		machine.NoteFault("lift the limit on the disk's capacity")
		return
	}
	machine.NoteFault(fmt.Sprintf("set the disk's capacity to %d bytes", bytes))
}

// DiskOp is a kind of call on a disk.
type DiskOp string

// The calls that [Host.FailDisk] can fail.
const (
	DiskOpen     = DiskOp(disk.OpOpen)
	DiskRead     = DiskOp(disk.OpRead)
	DiskWrite    = DiskOp(disk.OpWrite)
	DiskSync     = DiskOp(disk.OpSync)
	DiskTruncate = DiskOp(disk.OpTruncate)
	DiskRename   = DiskOp(disk.OpRename)
	DiskRemove   = DiskOp(disk.OpRemove)
	DiskMkdir    = DiskOp(disk.OpMkdir)
	DiskLink     = DiskOp(disk.OpLink)
)

// FailDisk has fail asked before each call on h's disk. Unless it returns zero, the call
// fails with that errno and changes nothing. path is absolute, and for a rename or link the
// new one. fail must not wait, use files or draw on any chance but [Rand]. It must read the clock with
// timeshim.Now, since package time is real there. Nil ends the failures. It needs a patched build.
//
// As on Linux, a sync that fails with EIO, ENOSPC or EDQUOT may lose the data: it can be read until a
// crash, but no later sync writes it. So it is with stores through a mapping if [DiskWrite] fails, which
// the file's next sync reports.
func (h *Host) FailDisk(fail func(op DiskOp, path string) syscall.Errno) {
	machine := h.patched("Host.FailDisk")
	if fail == nil {
		machine.Disk().SetFailure(nil)
		return
	}
	machine.Disk().SetFailure(func(op disk.Op, path string) syscall.Errno {
		errno := fail(DiskOp(op), path)
		if errno != 0 {
			machine.NoteFault(fmt.Sprintf("fail a %s of %s: %v", op, path, errno))
		}
		return errno
	})
}
