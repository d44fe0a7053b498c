//go:build linux && (amd64 || arm64)

package kernel

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sim/disk"
)

// makeSocketFile makes the file for a bind to path. It returns a number that is not
// zero, and that stands for the file on its host under any name.
func (p *process) makeSocketFile(path string) (inode uint64, err error) {
	err = p.at(name{unix.AT_FDCWD, path}, func(path disk.Path) error {
		inode, err = p.disk.MakeSocket(path, 0o777&^p.umask())
		return err
	})
	if errors.Is(err, unix.EEXIST) {
		return 0, unix.EADDRINUSE
	}
	return inode, err
}

// findSocketFile returns the number that makeSocketFile gave the file at path, or the error of a connect to it.
func (p *process) findSocketFile(path string) (inode uint64, err error) {
	err = p.with(name{unix.AT_FDCWD, path}, 0, func(f *disk.File) error {
		info := f.Stat()
		if info.Mode&disk.TypeMask != disk.TypeSocket {
			return unix.ECONNREFUSED
		}
		inode = info.Inode
		return nil
	})
	return inode, err
}
