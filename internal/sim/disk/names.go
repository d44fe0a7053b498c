package disk

import "syscall"

// Mkdir makes a directory.
func (d *Disk) Mkdir(p Path, perm uint32) error {
	at, err := d.freePlace(p, TypeDir)
	if err != nil {
		return err
	}
	return d.insert(OpMkdir, at, d.newInode(TypeDir|perm&0o1777, d.now()))
}

// Symlink makes a symbolic link.
func (d *Disk) Symlink(target string, p Path) error {
	if target == "" {
		return syscall.ENOENT
	}
	at, err := d.freePlace(p, TypeSymlink)
	if err != nil {
		return err
	}
	n := d.newInode(TypeSymlink|0o777, d.now())
	n.target = target
	return d.insert(OpLink, at, n)
}

// MakeSocket makes the file of a Unix socket, and returns its inode's number, which is never used again.
func (d *Disk) MakeSocket(p Path, perm uint32) (uint64, error) {
	at, err := d.freePlace(p, TypeSocket)
	if err != nil {
		return 0, err
	}
	n := d.newInode(TypeSocket|perm&permissions, d.now())
	return n.number, d.insert(OpOpen, at, n)
}

// Link gives a file another name.
func (d *Disk) Link(f *File, p Path) error {
	at, err := d.freePlace(p, TypeRegular)
	switch {
	case err != nil:
		return err
	case f.closed:
		return syscall.EBADF
	case f.node.is(TypeDir):
		return syscall.EPERM
	case f.node.links == 0:
		return syscall.ENOENT
	}
	return d.insert(OpLink, at, f.node)
}

// freePlace returns the place for a new file of the type.
func (d *Disk) freePlace(p Path, fileType uint32) (place, error) {
	at, err := d.locate(p)
	switch {
	case err != nil:
		return at, err
	case at.node != nil:
		return at, syscall.EEXIST
	case at.dir.links == 0, at.slash && fileType != TypeDir:
		return at, syscall.ENOENT
	}
	return at, nil
}

func (d *Disk) insert(op Op, at place, n *inode) error {
	if err := d.attempt(op, at.path()); err != nil {
		return err
	}
	d.changeNames(naming{to: at.path()}, nil, edit{at.dir, at.name, n})
	return nil
}

// Unlink removes a name of anything but a directory.
func (d *Disk) Unlink(p Path) error {
	at, err := d.locate(p)
	switch {
	case err != nil:
		return err
	case at.node == nil:
		return syscall.ENOENT
	case at.node.is(TypeDir):
		return syscall.EISDIR
	case at.slash:
		return syscall.ENOTDIR
	}
	return d.remove(at)
}

// Rmdir removes an empty directory.
func (d *Disk) Rmdir(p Path) error {
	at, err := d.locate(p)
	switch {
	case err != nil:
		return err
	case at.name == "":
		return syscall.EBUSY
	case at.name == ".":
		return syscall.EINVAL
	case at.node == nil:
		return syscall.ENOENT
	case !at.node.is(TypeDir):
		return syscall.ENOTDIR
	case at.name == "..", !d.empty(at.node):
		return syscall.ENOTEMPTY
	}
	return d.remove(at)
}

func (d *Disk) empty(dir *inode) bool { return d.importEntries(dir) == nil && len(dir.entries) == 0 }

func (d *Disk) remove(at place) error {
	if err := d.attempt(OpRemove, at.path()); err != nil {
		return err
	}
	d.changeNames(naming{from: at.path()}, nil, edit{at.dir, at.name, nil})
	return nil
}

// Rename moves a file. Unless replace is set, the new name must be free.
func (d *Disk) Rename(oldPath, newPath Path, replace bool) error {
	from, err := d.locate(oldPath)
	if err != nil {
		return err
	}
	to, err := d.locate(newPath)
	isDir := from.node.is(TypeDir)
	switch {
	case err != nil:
		return err
	case from.special(), to.special() && replace:
		return syscall.EBUSY
	case to.special():
		return syscall.EEXIST
	case from.node == nil, to.dir.links == 0:
		return syscall.ENOENT
	case to.node != nil && !replace:
		return syscall.EEXIST
	case !isDir && (from.slash || to.slash):
		return syscall.ENOTDIR
	case from.node.contains(to.dir):
		return syscall.EINVAL
	case to.node == nil: // nothing is replaced, so the checks below do not apply
	case to.node.contains(from.dir):
		return syscall.ENOTEMPTY
	case to.node == from.node:
		return nil
	case isDir && !to.node.is(TypeDir):
		return syscall.ENOTDIR
	case !isDir && to.node.is(TypeDir):
		return syscall.EISDIR
	case isDir && !d.empty(to.node):
		return syscall.ENOTEMPTY
	}
	if err := d.attempt(OpRename, to.path()); err != nil {
		return err
	}
	if to.node != nil {
		d.takeStores(from.node, Whole) // for orderWrites
	}
	change := d.changeNames(naming{from.path(), to.path()}, d.route(from.dir, to.dir),
		edit{to.dir, to.name, from.node}, edit{from.dir, from.name, nil})
	if to.node != nil {
		d.orderWrites(from.node)
	}
	if from.node.is(TypeDir) && from.dir != to.dir {
		d.lastMove = change
	}
	return nil
}
