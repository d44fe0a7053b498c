package disk

import (
	"path"
	"strings"
	"syscall"
)

// Linux's limits.
const (
	maxName     = 255
	maxPath     = 4095
	maxSymlinks = 40
)

// Path names a file. A relative name starts at Dir, or at the root if that is nil.
type Path struct {
	Dir  *File
	Name string
}

// place is where a path leads: a name in a directory.
type place struct {
	dir   *inode
	name  string // empty for the root
	node  *inode // nil if the name is free
	slash bool   // the path ended in a slash
}

func (p place) path() string { return path.Join(p.dir.path(), p.name) }

// special reports whether the name is not an entry of the directory.
func (p place) special() bool { return p.name == "" || p.name == "." || p.name == ".." }

// walk is the resolution of one path.
type walk struct {
	disk     *Disk
	symlinks int // followed so far
}

// locate resolves a path, but does not follow a symbolic link at its end.
func (d *Disk) locate(p Path) (place, error) { return (&walk{disk: d}).start(p) }

func (w *walk) start(p Path) (place, error) {
	switch {
	case p.Name == "":
		return place{}, syscall.ENOENT
	case len(p.Name) > maxPath:
		return place{}, syscall.ENAMETOOLONG
	case p.Dir == nil || path.IsAbs(p.Name):
		return w.from(w.disk.root, p.Name)
	case p.Dir.closed:
		return place{}, syscall.EBADF
	}
	return w.from(p.Dir.node, p.Name)
}

func (w *walk) from(dir *inode, name string) (at place, err error) {
	if path.IsAbs(name) {
		dir = w.disk.root
	}
	at = place{dir: dir, node: dir}
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '/' }) {
		at, err = w.follow(at, false)
		if err != nil {
			return at, err
		}
		dir = at.node
		switch {
		case dir == nil:
			return at, syscall.ENOENT
		case !dir.is(TypeDir):
			return at, syscall.ENOTDIR
		case len(part) > maxName:
			return at, syscall.ENAMETOOLONG
		}
		at = place{dir: dir, name: part, node: w.disk.child(dir, part)}
	}
	at.slash = strings.HasSuffix(name, "/")
	return at, nil
}

// follow goes through symbolic links. A caller that is creating a file stops at a final slash.
func (w *walk) follow(at place, creating bool) (place, error) {
	for at.node.is(TypeSymlink) && (!creating || !at.slash) {
		w.symlinks++
		if w.symlinks > maxSymlinks {
			return at, syscall.ELOOP
		}
		next, err := w.from(at.dir, at.node.target)
		if err != nil {
			return at, err
		}
		next.slash = next.slash || at.slash
		at = next
	}
	return at, nil
}
