package sim

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// claimDirectory makes an empty temporary directory of the given name, once no other
// process has it. A path can end up in what is simulated, so it must not be random.
func claimDirectory(name string) (path string, remove func(), err error) {
	path = filepath.Join(os.TempDir(), name)
	for {
		err := os.Mkdir(path, 0o700)
		existed := errors.Is(err, fs.ErrExist)
		if err != nil && !existed {
			return "", nil, err
		}
		dir, err := lockDirectory(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // whoever had it has removed it
		}
		if err != nil {
			return "", nil, err
		}
		if !existed {
			return path, func() {
				_ = os.RemoveAll(path)
				_ = dir.Close()
			}, nil
		}
		// It was left by a process that was killed.
		if err := errors.Join(os.RemoveAll(path), dir.Close()); err != nil {
			return "", nil, fmt.Errorf("%w; remove it, or set TMPDIR", err)
		}
	}
}

func lockDirectory(path string) (*os.File, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX)
	locked, _ := dir.Stat()
	if named, _ := os.Lstat(path); err == nil && !os.SameFile(locked, named) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}
