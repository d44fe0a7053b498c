package disk

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"syscall"
	"time"
)

// importTime stands for the times of real files, which differ between machines.
var importTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func (d *Disk) importRoot() {
	d.root = d.newInode(TypeDir|0o755, importTime)
	d.root.parent = d.root
	d.root.links = 1
	d.root.source = "/"
	d.root.adopt("proc", nil)
	d.root.adopt("sys", nil)

	dev := d.newInode(TypeDir|0o755, importTime)
	null := d.newInode(TypeDevice|0o666, importTime)
	urandom := d.newInode(TypeDevice|0o666, importTime)
	urandom.random = true
	d.root.adopt("dev", dev)
	dev.adopt("null", null)
	dev.adopt("urandom", urandom)
}

// adopt gives dir an entry that counts as synced. Nil means that there is no such file.
func (dir *inode) adopt(name string, n *inode) {
	dir.entries[name] = n
	dir.syncedEntries[name] = n
	if n != nil {
		n.parent = dir
		n.name = name
		n.links = 1
	}
}

// child returns an entry of dir, or nil. It asks the real directory once for each name.
func (d *Disk) child(dir *inode, name string) *inode {
	_, known := dir.entries[name]
	switch {
	case name == ".":
		return dir
	case name == "..":
		return dir.parent
	case !known && dir.source != "":
		dir.adopt(name, d.importFile(path.Join(dir.source, name)))
	}
	return dir.entries[name]
}

// importFile returns an inode for a real file, or nil if it is out of reach or of another type.
func (d *Disk) importFile(source string) (n *inode) {
	info, err := os.Lstat(source)
	if err != nil {
		return nil
	}
	perm := uint32(info.Mode().Perm())
	switch info.Mode().Type() {
	case 0:
		n = d.newInode(TypeRegular|perm, importTime)
		n.source = source
		n.data.size = info.Size()
		n.syncedData.size = info.Size()
	case fs.ModeDir:
		n = d.newInode(TypeDir|perm, importTime)
		n.source = source
	case fs.ModeSymlink:
		if target, err := os.Readlink(source); err == nil {
			n = d.newInode(TypeSymlink|perm, importTime)
			n.target = target
		}
	}
	return n
}

// importEntries completes the entries of dir, and leaves none that is nil.
func (d *Disk) importEntries(dir *inode) error {
	if dir.source == "" {
		return nil
	}
	list, err := os.ReadDir(dir.source)
	if err != nil {
		return errnoOf(err)
	}
	for _, entry := range list {
		d.child(dir, entry.Name())
	}
	dir.source = ""
	absent := func(_ string, n *inode) bool { return n == nil }
	maps.DeleteFunc(dir.entries, absent)
	maps.DeleteFunc(dir.syncedEntries, absent)
	return nil
}

// importContent reads the real file, once. It must precede any use of n's sectors.
func (n *inode) importContent() error {
	if n.source == "" {
		return nil
	}
	b, err := os.ReadFile(n.source)
	if err != nil {
		return errnoOf(err)
	}
	all := string(b)
	n.data = content{size: int64(len(all))}
	for at := 0; at < len(all); at += sectorSize {
		n.data.put(int64(at/sectorSize), all[at:min(at+sectorSize, len(all))])
	}
	n.source = ""
	n.imported = n.data.stored
	n.syncedData = n.data.clone()
	return nil
}

func errnoOf(err error) syscall.Errno {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return syscall.EIO
}
