//go:build linux && (amd64 || arm64)

package kernel

import (
	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/base/native"
)

// socketFiles keeps Unix sockets' files on the caller's disk. The calls of netshim come
// here with no system call, so each hides itself: the disk may look at real files.
type socketFiles struct{ kernel *Kernel }

func (f socketFiles) Make(path string) (inode uint64, err error) {
	native.Hide()
	defer native.Reveal()
	return f.kernel.process().makeSocketFile(path)
}

func (f socketFiles) Find(path string) (inode uint64, err error) {
	native.Hide()
	defer native.Reveal()
	return f.kernel.process().findSocketFile(path)
}

func (f socketFiles) Remove(path string) {
	native.Hide()
	defer native.Reveal()
	_ = f.kernel.process().unlink(name{unix.AT_FDCWD, path}, 0) // someone else may have removed it
}
