package disk

import "syscall"

// Options say how to open a file. With neither Read nor Write, the file serves
// only as a handle, as with O_PATH, and opening it cannot be made to fail.
type Options struct {
	Read, Write, Append         bool
	Create, Exclusive, Truncate bool
	Directory, NoFollow         bool
	Sync                        bool   // after every write, as with O_SYNC
	SyncData                    bool   // the same, as with O_DSYNC
	Perm                        uint32 // of a new file
}

func (o Options) handleOnly() bool { return !o.Read && !o.Write }

// File is an open file, valid until Close, a kill or a crash.
type File struct {
	disk     *Disk
	node     *inode
	options  Options
	closed   bool
	offset   int64
	reported int      // how many of the inode's failures it has reported, or came too late for
	listing  []string // the names that offset indexes in a directory
}

// Open opens a file of any type.
func (d *Disk) Open(p Path, o Options) (*File, error) {
	if o.Create && o.Directory {
		return nil, syscall.EINVAL
	}
	exclusive := o.Create && o.Exclusive
	w := walk{disk: d}
	at, err := w.start(p)
	mayFollow := !o.NoFollow && !exclusive
	if err == nil && (at.slash || mayFollow) {
		at, err = w.follow(at, o.Create)
	}
	n := at.node
	access := !o.handleOnly()
	modifies := o.Create || o.Write || o.Truncate
	switch {
	case err != nil:
		return nil, err
	case o.Create && at.slash && !at.special():
		return nil, syscall.EISDIR
	case n == nil && (!o.Create || at.dir.links == 0):
		return nil, syscall.ENOENT
	case n == nil: // it is created below
	case exclusive:
		return nil, syscall.EEXIST
	case n.is(TypeDir) && modifies:
		return nil, syscall.EISDIR
	case !n.is(TypeDir) && (o.Directory || at.slash):
		return nil, syscall.ENOTDIR
	case n.is(TypeSymlink) && access:
		return nil, syscall.ELOOP
	case n.is(TypeSocket) && access:
		return nil, syscall.ENXIO
	}
	if access {
		if err := d.attempt(OpOpen, at.path()); err != nil {
			return nil, err
		}
	}
	if n == nil {
		n = d.newInode(TypeRegular|o.Perm&permissions, d.now())
		d.changeNames(naming{to: at.path()}, nil, edit{at.dir, at.name, n})
	} else if n.is(TypeRegular) && access {
		if err := n.importContent(); err != nil {
			return nil, err
		}
		if o.Truncate {
			d.truncate(n, 0)
		}
	}
	n.opens++
	f := &File{disk: d, node: n, options: o, reported: n.failure.reported}
	d.files[f] = struct{}{}
	return f, nil
}

// Close drops the file's locks. It does nothing to a file that is no longer valid.
func (f *File) Close() {
	if f.closed {
		return
	}
	d := f.disk
	n := f.node
	f.Unlock(Flock)
	f.Unlock(FileRecord)
	f.closed = true
	delete(d.files, f)
	if n.emptied && !f.options.handleOnly() {
		n.emptied = false
		d.step()
		d.orderWrites(n)
	}
	n.opens--
	if n.opens == 0 {
		d.dropCache(n)
	}
	d.release(n)
}
