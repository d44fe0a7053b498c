//go:build linux && (amd64 || arm64)

package kernel

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/disk"
)

// errNotFile passes a call on to the rest of the kernel.
var errNotFile = errors.New("not a call about a file")

// fileCall answers a call about files. It waits only for the device: where Linux
// would wait for a lock, the error is EAGAIN.
func (p *process) fileCall(c call) (result int64, err error, handled bool) {
	result, err = p.pathCall(c)
	if errors.Is(err, errNotFile) {
		result, err = p.legacyPathCall(c)
	}
	if errors.Is(err, errNotFile) {
		result, err = p.descriptorCall(c)
	}
	switch {
	case errors.Is(err, errNotFile):
		return 0, nil, false
	case err != nil:
		return -1, err, true
	}
	return result, nil, true
}

// pathCall answers the calls whose subject is not a single descriptor.
func (p *process) pathCall(c call) (int64, error) {
	switch c.trap {
	case unix.SYS_OPENAT:
		return p.openFile(c.nameAt(0), c.int(2), c.int(3))
	case unix.SYS_MKDIRAT:
		return 0, p.mkdir(c.nameAt(0), c.int(2))
	case unix.SYS_UNLINKAT:
		return 0, p.unlink(c.nameAt(0), c.int(2))
	case unix.SYS_RENAMEAT:
		return 0, p.rename(c.nameAt(0), c.nameAt(2), 0)
	case unix.SYS_RENAMEAT2:
		return 0, p.rename(c.nameAt(0), c.nameAt(2), c.int(4))
	case unix.SYS_LINKAT:
		return 0, p.link(c.nameAt(0), c.nameAt(2), c.int(4))
	case unix.SYS_SYMLINKAT:
		return 0, p.symlink(c.string(0), c.nameAt(1))
	case unix.SYS_READLINKAT:
		return p.readlink(c.nameAt(0), c.bytes(2))
	case unix.SYS_NEWFSTATAT:
		return 0, p.stat(c.nameAt(0), pointer[unix.Stat_t](c, 2), c.int(3))
	case unix.SYS_STATFS:
		return 0, p.with(c.name(0), 0, func(*disk.File) error { return p.statfs(pointer[unix.Statfs_t](c, 1)) })
	case unix.SYS_FACCESSAT:
		return 0, p.access(c.nameAt(0), c.int(2), 0)
	case unix.SYS_FACCESSAT2:
		return 0, p.access(c.nameAt(0), c.int(2), c.int(3))
	case unix.SYS_FCHMODAT:
		return 0, p.chmod(c.nameAt(0), c.int(2), 0)
	case unix.SYS_FCHMODAT2:
		return 0, p.chmod(c.nameAt(0), c.int(2), c.int(3))
	case unix.SYS_FCHOWNAT:
		return 0, p.chown(c.nameAt(0), c.int(2), c.int(3), c.int(4))
	case unix.SYS_UTIMENSAT:
		flags := c.int(3)
		if pointer[byte](c, 1) == nil {
			flags |= unix.AT_EMPTY_PATH
		}
		return 0, p.chtimes(c.nameAt(0), pointer[[2]unix.Timespec](c, 2), flags)
	case unix.SYS_TRUNCATE:
		return 0, p.truncate(c.name(0), c.int64(1))
	case unix.SYS_GETCWD:
		return p.getcwd(c.bytes(0))
	case unix.SYS_CHDIR:
		return 0, p.chdir(c.name(0))
	case unix.SYS_FCHDIR:
		return 0, p.chdir(name{c.int(0), "."})
	case unix.SYS_UMASK:
		old := p.umask()
		p.files.umask = new(uint32(c.int(0)) & 0o777)
		return int64(old), nil
	case unix.SYS_SYNC:
		p.disk.Sync()
		return 0, nil
	case unix.SYS_SENDFILE:
		return 0, p.refuseCopy(c.int(0), c.int(1))
	case unix.SYS_COPY_FILE_RANGE, unix.SYS_SPLICE:
		return 0, p.refuseCopy(c.int(0), c.int(2))
	}
	return 0, errNotFile
}

// refuseCopy answers a copy to or from a file so that Go falls back to reads and writes.
func (p *process) refuseCopy(fds ...int) error {
	for _, fd := range fds {
		if _, ok := p.open[fd].(*file); ok {
			return unix.EINVAL
		}
	}
	return errNotFile
}

// descriptorCall answers the calls whose first argument is a descriptor.
func (p *process) descriptorCall(c call) (int64, error) {
	// This is a switch because a call through a table would let c escape from the stack.
	switch c.trap {
	case unix.SYS_READ, unix.SYS_WRITE, unix.SYS_PREAD64, unix.SYS_PWRITE64, unix.SYS_READV, unix.SYS_WRITEV,
		unix.SYS_PREADV, unix.SYS_PWRITEV, unix.SYS_LSEEK, unix.SYS_GETDENTS64, unix.SYS_FSYNC, unix.SYS_FDATASYNC,
		unix.SYS_SYNCFS, unix.SYS_SYNC_FILE_RANGE, unix.SYS_FADVISE64, unix.SYS_READAHEAD, unix.SYS_FTRUNCATE, unix.SYS_FALLOCATE,
		unix.SYS_FCHMOD, unix.SYS_FCHOWN, unix.SYS_FLOCK, unix.SYS_FSTAT, unix.SYS_FSTATFS, unix.SYS_FCNTL, unix.SYS_DUP:
	default:
		return 0, errNotFile
	}
	f, err := p.file(c.int(0))
	if err != nil {
		return 0, err
	}
	switch c.trap {
	case unix.SYS_FSTAT:
		return 0, p.fstat(f.File, pointer[unix.Stat_t](c, 1))
	case unix.SYS_FSTATFS:
		return 0, p.statfs(pointer[unix.Statfs_t](c, 1))
	case unix.SYS_FCNTL:
		return p.fcntl(f, c)
	case unix.SYS_DUP:
		return p.newDescriptor(f.opening, false), nil
	}
	if f.flags&unix.O_PATH != 0 {
		return 0, unix.EBADF
	}
	switch c.trap {
	case unix.SYS_READ:
		return count(f.Read(c.bytes(1)))
	case unix.SYS_WRITE:
		return count(f.Write(c.bytes(1)))
	case unix.SYS_PREAD64:
		return count(f.Pread(c.bytes(1), c.int64(3)))
	case unix.SYS_PWRITE64:
		return count(f.Pwrite(c.bytes(1), c.int64(3)))
	case unix.SYS_READV, unix.SYS_WRITEV, unix.SYS_PREADV, unix.SYS_PWRITEV:
		return count(f.vectored(c))
	case unix.SYS_LSEEK:
		return f.Seek(c.int64(1), c.int(2))
	case unix.SYS_GETDENTS64:
		return count(f.getdents(c.bytes(1)))
	case unix.SYS_FSYNC:
		return 0, f.Sync()
	case unix.SYS_FDATASYNC:
		return 0, f.SyncData(disk.Whole)
	case unix.SYS_SYNC_FILE_RANGE:
		return 0, p.syncFileRange(c.int64(1), c.int64(2), c.int(3))
	case unix.SYS_SYNCFS:
		p.disk.Sync()
	case unix.SYS_FTRUNCATE:
		return 0, f.Truncate(c.int64(1))
	case unix.SYS_FALLOCATE:
		if c.int(1)&^unix.FALLOC_FL_KEEP_SIZE != 0 {
			return 0, unix.EOPNOTSUPP
		}
		return 0, f.Allocate(c.int64(2), c.int64(3), c.int(1) == 0)
	case unix.SYS_FCHMOD:
		return 0, f.Chmod(uint32(c.int(1)))
	case unix.SYS_FCHOWN:
		return 0, f.Chown(c.int(1), c.int(2))
	case unix.SYS_FLOCK:
		return 0, f.flock(c.int(1))
	case unix.SYS_FADVISE64, unix.SYS_READAHEAD: // hints, which promise nothing
	}
	return 0, nil
}

// syncFileRange takes time if it is told to wait for its writes. It makes nothing
// durable, since it neither commits a file's blocks nor empties the device's cache.
func (p *process) syncFileRange(offset, length int64, flags int) error {
	if flags&^unix.SYNC_FILE_RANGE_WRITE_AND_WAIT != 0 || offset < 0 || length < 0 || offset+length < 0 {
		return unix.EINVAL
	}
	if flags&^unix.SYNC_FILE_RANGE_WRITE != 0 {
		p.disk.AwaitDevice()
	}
	return nil
}

func count(n int, err error) (int64, error) { return int64(n), err }
