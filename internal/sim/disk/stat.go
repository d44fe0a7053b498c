package disk

import (
	"syscall"
	"time"
)

// Info describes a file.
type Info struct {
	Attributes
	Inode  uint64
	Links  int // at most 1 for a directory, as on Btrfs
	Size   int64
	Blocks int64  // of 512 bytes
	Target string // of a symbolic link
}

// Stat describes the file.
func (f *File) Stat() Info {
	n := f.node
	stored := max(n.data.stored, n.reserved)
	if n.source != "" {
		stored = n.data.size
	}
	size := n.data.size + int64(len(n.target))
	blocks := (stored + sectorSize - 1) / sectorSize
	return Info{Attributes: n.attrs, Inode: n.number, Links: n.links, Size: size, Blocks: blocks, Target: n.target}
}

// Path returns the absolute path of the name that the file was last given.
func (f *File) Path() string { return f.node.path() }

// Chmod sets the file's permissions.
func (f *File) Chmod(perm uint32) error {
	if f.node.is(TypeSymlink) {
		return syscall.EOPNOTSUPP
	}
	return f.update(func(a *Attributes) { a.Mode = a.Mode&TypeMask | perm&permissions })
}

// Chown sets the file's owner and group. It leaves either alone if given -1.
func (f *File) Chown(uid, gid int) error {
	return f.update(func(a *Attributes) {
		if uid != -1 {
			a.UID = uint32(uid)
		}
		if gid != -1 {
			a.GID = uint32(gid)
		}
	})
}

// Chtimes sets the file's times. It leaves either alone if given the zero time.
func (f *File) Chtimes(accessed, modified time.Time) error {
	return f.update(func(a *Attributes) {
		if !accessed.IsZero() {
			a.Accessed = accessed
		}
		if !modified.IsZero() {
			a.Modified = modified
		}
	})
}

func (f *File) update(change func(*Attributes)) error {
	if f.closed {
		return syscall.EBADF
	}
	d := f.disk
	n := f.node
	stamp := d.step()
	change(&n.attrs)
	d.changed(n)
	// Of those that ext4's journal has committed, only the last can be what a crash leaves.
	for len(n.attrChanges) > 1 && n.attrChanges[1].step <= d.journal.committed {
		n.attrChanges = n.attrChanges[1:]
	}
	n.attrChanges = append(n.attrChanges, attrChange{stamp, n.attrs})
	return nil
}
