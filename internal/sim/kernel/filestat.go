//go:build linux && (amd64 || arm64)

package kernel

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/disk"
)

const blockSize = 4096

func (p *process) stat(n name, out *unix.Stat_t, flags int) error {
	return p.with(n, flags, func(f *disk.File) error { return p.fstat(f, out) })
}

// lastDevice spans runs, as a program's globals do.
var lastDevice atomic.Uint64

// device returns the number of the disk, which is another in each life of each host.
// Hosts share their globals, and SQLite keeps its locks in one, by device and inode.
func (p *process) device() uint64 {
	if p.files.device == 0 {
		p.files.device = lastDevice.Add(1)
	}
	return p.files.device
}

func (p *process) fstat(f *disk.File, out *unix.Stat_t) error {
	if out == nil {
		return unix.EFAULT
	}
	info := f.Stat()
	timespec := func(t time.Time) unix.Timespec { return unix.Timespec{Sec: t.Unix(), Nsec: int64(t.Nanosecond())} }
	*out = unix.Stat_t{
		Dev: p.device(), Ino: info.Inode, Nlink: linkCount(info.Links), Mode: info.Mode, Uid: info.UID, Gid: info.GID,
		Size: info.Size, Blksize: blockSize, Blocks: info.Blocks,
		Atim: timespec(info.Accessed), Mtim: timespec(info.Modified), Ctim: timespec(info.Changed),
	}
	return nil
}

func (p *process) statfs(out *unix.Statfs_t) error {
	if out == nil {
		return unix.EFAULT
	}
	const inodes = 1 << 32 // they never run out
	total, free := p.disk.Space()
	*out = unix.Statfs_t{
		Type: unix.EXT4_SUPER_MAGIC, Bsize: blockSize, Frsize: blockSize, Namelen: unix.NAME_MAX,
		Blocks: uint64(total / blockSize), Bfree: uint64(free / blockSize), Bavail: uint64(free / blockSize),
		Files: inodes, Ffree: inodes,
	}
	return nil
}

// access answers as for the superuser, who may do anything but run a file that nobody may.
func (p *process) access(n name, mode, flags int) error {
	return p.with(n, flags, func(f *disk.File) error {
		fileMode := f.Stat().Mode
		executable := fileMode&0o111 != 0 || fileMode&unix.S_IFMT == unix.S_IFDIR
		if mode&unix.X_OK != 0 && !executable {
			return unix.EACCES
		}
		return nil
	})
}

func (p *process) chmod(n name, perm, flags int) error {
	return p.with(n, flags, func(f *disk.File) error { return f.Chmod(uint32(perm)) })
}

func (p *process) chown(n name, uid, gid, flags int) error {
	return p.with(n, flags, func(f *disk.File) error { return f.Chown(uid, gid) })
}

// chtimes sets the times of access and modification; nil means now for both.
func (p *process) chtimes(n name, specs *[2]unix.Timespec, flags int) error {
	var times [2]time.Time
	for i := range times {
		switch {
		case specs == nil || specs[i].Nsec == unix.UTIME_NOW:
			times[i] = p.disk.Now()
		case specs[i].Nsec == unix.UTIME_OMIT:
		case specs[i].Nsec < 0 || specs[i].Nsec >= 1e9:
			return unix.EINVAL
		default:
			times[i] = time.Unix(specs[i].Unix())
		}
	}
	return p.with(n, flags, func(f *disk.File) error { return f.Chtimes(times[0], times[1]) })
}
