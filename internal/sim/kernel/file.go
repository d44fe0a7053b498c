//go:build linux && (amd64 || arm64)

package kernel

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/disk"
)

// opening is an open file, which duplicated descriptors share.
type opening struct {
	*disk.File
	flags int // as F_GETFL reports them
	users int // descriptors and mappings
}

func (o *opening) release() {
	o.users--
	if o.users == 0 {
		o.Close()
	}
}

// file is a descriptor of a file.
type file struct {
	*opening
	closeOnExec bool
}

// newDescriptor returns a new descriptor for o.
func (p *process) newDescriptor(o *opening, closeOnExec bool) int64 {
	o.users++
	return int64(p.add(&file{o, closeOnExec}))
}

// file returns the file that fd stands for.
func (p *process) file(fd int) (*file, error) {
	switch o := p.open[fd].(type) {
	case *file:
		return o, nil
	case nil:
		return nil, unix.EBADF
	}
	return nil, errNotFile
}

func (f *file) close() error {
	if f.flags&unix.O_PATH == 0 { // closing any other descriptor of a file drops the process's record locks
		f.Unlock(disk.ProcessRecord)
	}
	f.release()
	return nil
}

// vectored does readv, writev, preadv or pwritev as one operation on the disk.
func (f *file) vectored(c call) (n int, err error) {
	const maxVectors = 1024
	if c.int(2) < 0 || c.int(2) > maxVectors {
		return 0, unix.EINVAL
	}
	vectors := unsafe.Slice(pointer[unix.Iovec](c, 1), c.int(2))
	var all []byte
	for _, v := range vectors {
		all = append(all, unsafe.Slice(v.Base, v.Len)...)
	}
	switch c.trap {
	case unix.SYS_WRITEV:
		return f.Write(all)
	case unix.SYS_PWRITEV:
		return f.Pwrite(all, c.int64(3))
	case unix.SYS_READV:
		n, err = f.Read(all)
	case unix.SYS_PREADV:
		n, err = f.Pread(all, c.int64(3))
	}
	all = all[:n]
	for _, v := range vectors {
		all = all[copy(unsafe.Slice(v.Base, v.Len), all):]
	}
	return n, err
}

// getdents fills b with linux_dirent64 records.
func (f *file) getdents(b []byte) (n int, err error) {
	const header = int(unsafe.Offsetof(unix.Dirent{}.Name))
	full := false
	err = f.ReadDir(func(e disk.Entry) bool {
		size := (header + len(e.Name) + 8) &^ 7 // with a zero byte, and aligned
		full = size > len(b)-n
		if full {
			return false
		}
		record := b[n : n+size]
		clear(record)
		binary.NativeEndian.PutUint64(record, e.Inode)
		binary.NativeEndian.PutUint64(record[8:], uint64(e.NextOffset))
		binary.NativeEndian.PutUint16(record[16:], uint16(size))
		record[18] = byte(e.Type >> 12)
		copy(record[header:], e.Name)
		n += size
		return true
	})
	if full && n == 0 {
		return 0, unix.EINVAL
	}
	return n, err
}

func (p *process) fcntl(f *file, c call) (int64, error) {
	switch command := c.int(1); command {
	case unix.F_DUPFD, unix.F_DUPFD_CLOEXEC:
		return p.newDescriptor(f.opening, command == unix.F_DUPFD_CLOEXEC), nil
	case unix.F_GETFD:
		if f.closeOnExec {
			return unix.FD_CLOEXEC, nil
		}
	case unix.F_SETFD:
		f.closeOnExec = c.int(2)&unix.FD_CLOEXEC != 0
	case unix.F_GETFL:
		return int64(f.flags), nil
	case unix.F_SETFL:
		const settable = unix.O_APPEND | unix.O_NONBLOCK | unix.O_DIRECT | unix.O_NOATIME
		f.flags = f.flags&^settable | c.int(2)&settable
		f.SetAppend(f.flags&unix.O_APPEND != 0)
	case unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW:
		return 0, f.recordLock(disk.ProcessRecord, command == unix.F_GETLK, pointer[unix.Flock_t](c, 2))
	case unix.F_OFD_GETLK, unix.F_OFD_SETLK, unix.F_OFD_SETLKW:
		return 0, f.recordLock(disk.FileRecord, command == unix.F_OFD_GETLK, pointer[unix.Flock_t](c, 2))
	default:
		return 0, unix.EINVAL
	}
	return 0, nil
}
