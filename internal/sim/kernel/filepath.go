//go:build linux && (amd64 || arm64)

package kernel

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/disk"
)

// fileState is what a process's paths and new files depend on. The zero value is ready.
type fileState struct {
	workdir *disk.File // nil until first needed
	umask   *uint32    // nil until set
	device  uint64     // zero until first needed
	maps    bool       // it has mapped a file
}

func (p *process) umask() uint32 {
	if p.files.umask == nil {
		return 0o022
	}
	return *p.files.umask
}

// name is a path, and the descriptor of the directory at which a relative one starts.
type name struct {
	dir  int
	path string
}

// string returns a copy of an argument that is a C string. Nil is empty.
func (c call) string(i int) string {
	var s strings.Builder
	for b := pointer[byte](c, i); b != nil && *b != 0; b = (*byte)(unsafe.Add(unsafe.Pointer(b), 1)) {
		s.WriteByte(*b)
	}
	return s.String()
}

// name returns an argument that is a path.
func (c call) name(i int) name { return name{unix.AT_FDCWD, c.string(i)} }

// nameAt returns the name whose directory is argument i, and whose path is the next.
func (c call) nameAt(i int) name { return name{c.int(i), c.string(i + 1)} }

// start returns the file that a descriptor or AT_FDCWD stands for.
func (p *process) start(fd int) (_ *disk.File, err error) {
	if fd != unix.AT_FDCWD {
		f, err := p.file(fd)
		if err != nil {
			return nil, err
		}
		return f.File, nil
	}
	if p.files.workdir == nil {
		p.files.workdir, err = p.disk.Open(disk.Path{Name: p.cwd + "/"}, disk.Options{})
	}
	return p.files.workdir, err
}

// at calls do with the disk's form of n.
func (p *process) at(n name, do func(disk.Path) error) (err error) {
	path := disk.Path{Name: n.path}
	if n.path != "" && n.path[0] != '/' {
		path.Dir, err = p.start(n.dir)
		if err != nil {
			return err
		}
	}
	err = do(path)
	if errors.Is(err, unix.ENOENT) && isOfKernel(n.path) {
		return errNoKernelFile
	}
	return err
}

// errNoKernelFile is the error for a file that Linux may well have, but no simulated disk.
var errNoKernelFile = fmt.Errorf("no such file of the kernel's: %w", unix.ENOENT)

func isOfKernel(path string) bool {
	top, _, _ := strings.Cut(strings.TrimLeft(path, "/"), "/")
	return strings.HasPrefix(path, "/") && (top == "proc" || top == "sys" || top == "dev")
}

// with calls do with the file that n names, under AT_EMPTY_PATH and AT_SYMLINK_NOFOLLOW.
func (p *process) with(n name, flags int, do func(*disk.File) error) error {
	if n.path == "" && flags&unix.AT_EMPTY_PATH != 0 {
		f, err := p.start(n.dir)
		if err != nil {
			return err
		}
		return do(f)
	}
	f, err := p.resolve(n, disk.Options{NoFollow: flags&unix.AT_SYMLINK_NOFOLLOW != 0})
	if err != nil {
		return err
	}
	defer f.Close()
	return do(f)
}

// resolve opens n without giving it a descriptor.
func (p *process) resolve(n name, o disk.Options) (f *disk.File, err error) {
	err = p.at(n, func(path disk.Path) error {
		f, err = p.disk.Open(path, o)
		return err
	})
	return f, err
}

func (p *process) openFile(n name, flags, perm int) (int64, error) {
	if flags&unix.O_PATH != 0 {
		flags &= unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	}
	has := func(flag int) bool { return flags&flag == flag }
	if has(unix.O_TMPFILE) {
		return 0, unix.EOPNOTSUPP
	}
	f, err := p.resolve(n, disk.Options{
		Read:      flags&(unix.O_WRONLY|unix.O_PATH) == 0,
		Write:     flags&unix.O_ACCMODE != unix.O_RDONLY,
		Append:    has(unix.O_APPEND),
		Create:    has(unix.O_CREAT),
		Exclusive: has(unix.O_EXCL),
		Truncate:  has(unix.O_TRUNC),
		Directory: has(unix.O_DIRECTORY),
		NoFollow:  has(unix.O_NOFOLLOW),
		Sync:      has(unix.O_SYNC),
		SyncData:  has(unix.O_DSYNC),
		Perm:      uint32(perm) &^ p.umask(),
	})
	if err != nil {
		return 0, err
	}
	const onlyForOpening = unix.O_CREAT | unix.O_EXCL | unix.O_TRUNC | unix.O_NOCTTY | unix.O_CLOEXEC
	return p.newDescriptor(&opening{File: f, flags: flags &^ onlyForOpening}, has(unix.O_CLOEXEC)), nil
}

func (p *process) mkdir(n name, perm int) error {
	return p.at(n, func(path disk.Path) error { return p.disk.Mkdir(path, uint32(perm)&^p.umask()) })
}

func (p *process) unlink(n name, flags int) error {
	switch flags {
	case 0:
		return p.at(n, p.disk.Unlink)
	case unix.AT_REMOVEDIR:
		return p.at(n, p.disk.Rmdir)
	}
	return unix.EINVAL
}

func (p *process) rename(from, to name, flags int) error {
	if flags&^unix.RENAME_NOREPLACE != 0 {
		return unix.EINVAL
	}
	return p.at(from, func(from disk.Path) error {
		return p.at(to, func(to disk.Path) error { return p.disk.Rename(from, to, flags == 0) })
	})
}

func (p *process) link(from, to name, flags int) error {
	if flags&unix.AT_SYMLINK_FOLLOW == 0 {
		flags |= unix.AT_SYMLINK_NOFOLLOW
	}
	return p.with(from, flags, func(f *disk.File) error {
		return p.at(to, func(to disk.Path) error { return p.disk.Link(f, to) })
	})
}

func (p *process) symlink(target string, n name) error {
	return p.at(n, func(path disk.Path) error { return p.disk.Symlink(target, path) })
}

func (p *process) readlink(n name, b []byte) (size int64, err error) {
	err = p.with(n, unix.AT_SYMLINK_NOFOLLOW, func(f *disk.File) error {
		size = int64(copy(b, f.Stat().Target))
		if size == 0 {
			return unix.EINVAL
		}
		return nil
	})
	return size, err
}

func (p *process) truncate(n name, size int64) error {
	if size < 0 {
		return unix.EINVAL
	}
	f, err := p.resolve(n, disk.Options{Write: true})
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Truncate(size)
}

func (p *process) chdir(n name) error {
	dir, err := p.resolve(n, disk.Options{Directory: true})
	if err != nil {
		return err
	}
	if p.files.workdir != nil {
		p.files.workdir.Close()
	}
	p.files.workdir = dir
	return nil
}

func (p *process) getcwd(b []byte) (int64, error) {
	dir, err := p.start(unix.AT_FDCWD)
	if err != nil || dir.Stat().Links == 0 {
		return 0, unix.ENOENT
	}
	path := dir.Path() + "\x00"
	if len(path) > len(b) {
		return 0, unix.ERANGE
	}
	return int64(copy(b, path)), nil
}
