package disk

import (
	"io"
	"maps"
	"slices"
	"syscall"
)

// Read reads at the file's offset. At the end it returns 0 and no error.
func (f *File) Read(b []byte) (int, error) {
	n, err := f.Pread(b, f.offset)
	f.offset += int64(n)
	return n, err
}

// Pread is Read at a given offset.
func (f *File) Pread(b []byte, offset int64) (int, error) {
	switch {
	case offset < 0:
		return 0, syscall.EINVAL
	case f.stale() || !f.options.Read:
		return 0, syscall.EBADF
	case f.node.is(TypeDir):
		return 0, syscall.EISDIR
	}
	if err := f.attempt(OpRead); err != nil {
		return 0, err
	}
	if f.node.random {
		for i := range b {
			b[i] = byte(f.disk.random.Uint32())
		}
		return len(b), nil
	}
	return f.node.data.read(b, offset), nil
}

// Write writes at the file's offset. A write that fills the disk is short, with no error.
func (f *File) Write(b []byte) (int, error) {
	n, err := f.Pwrite(b, f.offset)
	f.offset += int64(n)
	if n > 0 && f.options.Append {
		f.offset = f.node.data.size
	}
	return n, err
}

// Pwrite is Write at a given offset. As on Linux, Append overrides that.
func (f *File) Pwrite(b []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, syscall.EINVAL
	}
	if f.options.Append {
		offset = f.node.data.size
	}
	switch {
	case f.stale() || !f.options.Write:
		return 0, syscall.EBADF
	case len(b) == 0 || f.node.is(TypeDevice):
		return len(b), nil
	case offset > maxSize-int64(len(b)):
		return 0, syscall.EFBIG
	}
	if err := f.attempt(OpWrite); err != nil {
		return 0, err
	}
	n := f.disk.write(f.node, b, offset)
	if n == 0 {
		return 0, syscall.ENOSPC
	}
	f.disk.modified(f.node)
	path := f.node.path()
	f.disk.note(path, "write %s: %d bytes at %d", path, n, offset)
	if f.options.Sync {
		if err := f.Sync(); err != nil {
			return 0, err
		}
	}
	return n, nil
}

// SetAppend changes the option Append.
func (f *File) SetAppend(on bool) { f.options.Append = on }

// Seek moves the file's offset.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	switch {
	case f.stale():
		return 0, syscall.EBADF
	case f.node.is(TypeDevice):
		return 0, nil
	case whence == io.SeekCurrent:
		offset += f.offset
	case whence == io.SeekEnd:
		offset += f.node.data.size
	case whence != io.SeekStart:
		return 0, syscall.EINVAL
	}
	if offset < 0 || offset > maxSize {
		return 0, syscall.EINVAL
	}
	f.offset = offset
	return offset, nil
}

// Truncate sets the file's size.
func (f *File) Truncate(size int64) error {
	switch {
	case f.stale():
		return syscall.EBADF
	case size < 0 || !f.options.Write || !f.node.is(TypeRegular):
		return syscall.EINVAL
	case size > maxSize:
		return syscall.EFBIG
	}
	if err := f.attempt(OpTruncate); err != nil {
		return err
	}
	f.disk.truncate(f.node, size)
	return nil
}

// Allocate reserves room for the file up to the end of a range, and if grow is
// set makes it at least that long.
func (f *File) Allocate(offset, length int64, grow bool) error {
	d := f.disk
	n := f.node
	end := offset + length
	_, free := d.Space()
	switch {
	case offset < 0 || length <= 0:
		return syscall.EINVAL
	case f.stale() || !f.options.Write:
		return syscall.EBADF
	case !n.is(TypeRegular):
		return syscall.ENODEV
	case offset > maxSize-length:
		return syscall.EFBIG
	case end-n.covered() > free:
		return syscall.ENOSPC
	}
	if err := f.attempt(OpTruncate); err != nil {
		return err
	}
	d.used += max(end-n.covered(), 0)
	n.reserved = max(n.reserved, end)
	if grow && end > n.data.size {
		d.truncate(n, end)
	}
	return nil
}

// Sync puts the file's content, or a directory's entries, beyond the reach of a
// crash. The file's own name belongs to its directory.
func (f *File) Sync() error {
	switch {
	case f.stale():
		return syscall.EBADF
	case f.node.is(TypeDevice):
		return syscall.EINVAL
	}
	if err := f.attempt(OpSync); err != nil {
		return err
	}
	f.disk.sync(f.node)
	path := f.node.path()
	f.disk.note(path, "sync %s", path)
	return nil
}

// Entry is a name in a directory.
type Entry struct {
	Name       string
	Inode      uint64
	Type       uint32
	NextOffset int64
}

// ReadDir offers take the entries from the file's offset on, and stops before
// the first that it refuses. They are ".", ".." and then the rest in order.
func (f *File) ReadDir(take func(Entry) bool) error {
	dir := f.node
	switch {
	case f.stale() || f.options.handleOnly():
		return syscall.EBADF
	case !dir.is(TypeDir):
		return syscall.ENOTDIR
	case dir.links == 0:
		return syscall.ENOENT
	}
	if err := f.attempt(OpRead); err != nil {
		return err
	}
	if f.offset == 0 || f.listing == nil {
		if err := f.disk.importEntries(dir); err != nil {
			return err
		}
		f.listing = append([]string{".", ".."}, slices.Sorted(maps.Keys(dir.entries))...)
	}
	for ; f.offset < int64(len(f.listing)); f.offset++ {
		name := f.listing[f.offset]
		n := f.disk.child(dir, name)
		if n == nil {
			continue // it has been removed since the listing was made
		}
		if !take(Entry{Name: name, Inode: n.number, Type: n.attrs.Mode & TypeMask, NextOffset: f.offset + 1}) {
			break
		}
	}
	return nil
}

func (f *File) attempt(op Op) error { return f.disk.attempt(op, f.node.path()) }
