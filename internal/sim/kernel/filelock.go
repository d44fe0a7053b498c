//go:build linux && (amd64 || arm64)

package kernel

import (
	"io"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/disk"
)

// The names that fcntl and flock have for the modes of a lock.
var (
	recordModes = []int16{disk.Unlocked: unix.F_UNLCK, disk.Shared: unix.F_RDLCK, disk.Exclusive: unix.F_WRLCK}
	flockModes  = []int{disk.Unlocked: unix.LOCK_UN, disk.Shared: unix.LOCK_SH, disk.Exclusive: unix.LOCK_EX}
)

// recordLock sets or asks about a lock on a range.
func (f *file) recordLock(kind disk.LockKind, ask bool, l *unix.Flock_t) error {
	if l == nil {
		return unix.EFAULT
	}
	bytes, err := f.lockRange(l)
	lock := disk.Lock{Kind: kind, Mode: disk.LockMode(slices.Index(recordModes, l.Type)), Range: bytes}
	access := f.flags & unix.O_ACCMODE
	switch {
	case err != nil:
		return err
	case lock.Mode < 0, kind == disk.FileRecord && l.Pid != 0:
		return unix.EINVAL
	case ask && lock.Mode == disk.Unlocked:
		return unix.EINVAL
	case ask:
		describeLock(f.Conflict(lock), l)
		return nil
	case lock.Mode == disk.Shared && access == unix.O_WRONLY:
		return unix.EBADF
	case lock.Mode == disk.Exclusive && access == unix.O_RDONLY:
		return unix.EBADF
	}
	return f.SetLock(lock)
}

// lockRange returns the bytes that l names. A length of zero has no end, and a negative one counts backwards.
func (f *file) lockRange(l *unix.Flock_t) (disk.Range, error) {
	var base int64
	switch l.Whence {
	case io.SeekStart:
	case io.SeekCurrent:
		base, _ = f.Seek(0, io.SeekCurrent)
	case io.SeekEnd:
		base = f.Stat().Size
	default:
		return disk.Range{}, unix.EINVAL
	}
	const last = 1<<63 - 1
	start := base + l.Start
	switch {
	case l.Start > last-base:
		return disk.Range{}, unix.EOVERFLOW
	case start < 0 || l.Len < 0 && start+l.Len < 0:
		return disk.Range{}, unix.EINVAL
	case l.Len < 0:
		return disk.Range{Start: start + l.Len, End: start}, nil
	case l.Len-1 > last-start:
		return disk.Range{}, unix.EOVERFLOW
	case l.Len == 0 || l.Len > last-start:
		return disk.Range{Start: start, End: disk.Whole.End}, nil
	}
	return disk.Range{Start: start, End: start + l.Len}, nil
}

// describeLock gives the answer of F_GETLK.
func describeLock(held disk.Lock, out *unix.Flock_t) {
	if held.Mode == disk.Unlocked {
		out.Type = unix.F_UNLCK
		return
	}
	*out = unix.Flock_t{Type: recordModes[held.Mode], Start: held.Start, Pid: -1}
	if held.End != disk.Whole.End {
		out.Len = held.End - held.Start
	}
	if held.Kind == disk.ProcessRecord {
		out.Pid = ownPID
	}
}

func (f *file) flock(how int) error {
	mode := slices.Index(flockModes, how&^unix.LOCK_NB)
	if mode < 0 {
		return unix.EINVAL
	}
	return f.SetLock(disk.Lock{Kind: disk.Flock, Mode: disk.LockMode(mode), Range: disk.Whole})
}
