package disk

import (
	"cmp"
	"hash/crc32"
	"io"
	"maps"
	"math/rand/v2"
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
	case f.closed || !f.options.Read:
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
	f.disk.takeStores(f.node, span(min(offset, maxSize), len(b)))
	return f.node.data.read(b, offset), nil
}

// Write writes at the file's offset. A write that fills the disk is short, with no error.
func (f *File) Write(b []byte) (int, error) {
	written, err := f.write(b, f.offset)
	if err != nil || len(b) == 0 {
		return 0, err
	}
	f.offset = written.End
	return f.finishWrite(written)
}

// Pwrite is Write at a given offset. As on Linux, Append overrides that.
func (f *File) Pwrite(b []byte, offset int64) (int, error) {
	written, err := f.write(b, offset)
	if err != nil || len(b) == 0 {
		return 0, err
	}
	return f.finishWrite(written)
}

func (f *File) write(b []byte, offset int64) (written Range, err error) {
	if offset < 0 {
		return Range{}, syscall.EINVAL
	}
	if f.options.Append {
		offset = f.node.data.size
	}
	switch {
	case f.closed || !f.options.Write:
		return Range{}, syscall.EBADF
	case len(b) == 0 || f.node.is(TypeDevice):
		return span(0, len(b)), nil
	case offset > maxSize-int64(len(b)):
		return Range{}, syscall.EFBIG
	}
	if err := f.attempt(OpWrite); err != nil {
		return Range{}, err
	}
	n := f.disk.write(f.node, b, offset)
	if n == 0 {
		return Range{}, syscall.ENOSPC
	}
	f.disk.modified(f.node)
	path := f.node.path()
	f.disk.note(path, "write %s: %d bytes at %d", path, n, offset)
	return span(offset, n), nil
}

// finishWrite syncs what was written, if the file's options say so, and returns its length.
func (f *File) finishWrite(written Range) (int, error) {
	if (f.options.Sync || f.options.SyncData) && f.node.is(TypeRegular) {
		if err := f.sync(written, !f.options.Sync); err != nil {
			return 0, err
		}
	}
	return int(written.End - written.Start), nil
}

// SetAppend changes the option Append.
func (f *File) SetAppend(on bool) { f.options.Append = on }

// Linux's further values of whence, for the next data and the next hole.
const (
	seekData = 3
	seekHole = 4
)

// Seek moves the file's offset.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	switch {
	case f.closed:
		return 0, syscall.EBADF
	case f.node.is(TypeDevice):
		return 0, nil
	case whence == io.SeekCurrent:
		offset += f.offset
	case whence == io.SeekEnd:
		offset += f.node.data.size
	case whence == seekData || whence == seekHole:
		offset = f.find(offset, whence == seekHole)
		if offset < 0 {
			return 0, syscall.ENXIO
		}
	case whence != io.SeekStart:
		return 0, syscall.EINVAL
	}
	if offset < 0 || offset > maxSize {
		return 0, syscall.EINVAL
	}
	f.offset = offset
	return offset, nil
}

// find returns where the first data or hole is from an offset on, or -1. The end counts as a hole.
func (f *File) find(offset int64, hole bool) int64 {
	data := &f.node.data
	if offset < 0 || offset >= data.size {
		return -1
	}
	f.disk.takeStores(f.node, Whole)
	for _, r := range data.extents() {
		switch {
		case hole && r.contains(offset):
			return r.End
		case !hole && offset < r.End:
			return max(offset, r.Start)
		}
	}
	if hole {
		return offset
	}
	return -1
}

// Truncate sets the file's size.
func (f *File) Truncate(size int64) error {
	switch {
	case f.closed:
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
	case f.closed || !f.options.Write:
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

// Entry is a name in a directory.
type Entry struct {
	Name       string
	Inode      uint64
	Type       uint32
	NextOffset int64
}

// ReadDir offers take the entries from the file's offset on, and stops before
// the first that it refuses. They are ".", ".." and then the rest, in an order that is the disk's own.
func (f *File) ReadDir(take func(Entry) bool) error {
	dir := f.node
	switch {
	case f.closed || f.options.handleOnly():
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
		f.listing = append([]string{".", ".."}, f.disk.list(dir)...)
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

// list returns the names in dir in the order of a salted hash, as ext4 does.
func (d *Disk) list(dir *inode) []string {
	hashes := map[string]uint64{}
	for name := range dir.entries {
		hashes[name] = rand.NewPCG(d.salt, uint64(crc32.ChecksumIEEE([]byte(name)))).Uint64()
	}
	return slices.SortedFunc(maps.Keys(hashes), func(a, b string) int {
		return cmp.Or(cmp.Compare(hashes[a], hashes[b]), cmp.Compare(a, b))
	})
}

func (f *File) attempt(op Op) error {
	if f.disk.fail == nil {
		return nil // without the cost of the path
	}
	return f.disk.attempt(op, f.node.path())
}
