package osshim

import (
	"errors"
	"io/fs"
	"os"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Open is [os.Open] through [hub.Offload].
func Open(name string) (*File, error) { return OpenFile(name, os.O_RDONLY, 0) }

// Create is [OpenFile] with the flags of [os.Create].
func Create(name string) (*File, error) {
	return OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// OpenFile is [os.OpenFile] through [hub.Offload]. No kill or timeout keeps a
// regular file from being opened for writing. Opening a named pipe waits for its
// other end, and nothing ends that wait once it has begun; O_NONBLOCK avoids it.
func OpenFile(name string, flag int, perm fs.FileMode) (*File, error) {
	open := func() (*File, error) {
		file, err := os.OpenFile(name, flag, perm)
		if err != nil {
			return nil, err
		}
		return NewFile(file), nil
	}
	if flag&(os.O_WRONLY|os.O_RDWR) == 0 {
		return offload(open)
	}
	return completeUnlessPipe(name, open)
}

// ReadFile is [os.ReadFile] as one [hub.Offload] call.
func ReadFile(name string) ([]byte, error) {
	return offload(func() ([]byte, error) { return os.ReadFile(name) })
}

// WriteFile is [os.WriteFile] as one [hub.Offload] call. No kill or timeout fails
// it on a regular file.
func WriteFile(name string, data []byte, perm fs.FileMode) error {
	_, err := completeUnlessPipe(name, func() (struct{}, error) { return struct{}{}, os.WriteFile(name, data, perm) })
	return err
}

// ReadAt is [os.File.ReadAt] through [hub.Offload].
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	return onDisk(f, "read", func(d *disk) (int, error) {
		return offload(func() (int, error) { return d.file.ReadAt(p, offset) })
	})
}

// WriteAt is [os.File.WriteAt]. Like Write, it runs on the hub.
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	return onDisk(f, "write", func(d *disk) (int, error) {
		return afterReads(d, func() (int, error) { return d.file.WriteAt(p, offset) })
	})
}

// Seek is [os.File.Seek]. Like Write, it runs on the hub.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	return onDisk(f, "seek", func(d *disk) (int64, error) {
		return afterReads(d, func() (int64, error) { return d.file.Seek(offset, whence) })
	})
}

// Stat is [os.File.Stat] through [hub.Offload]. No kill or timeout fails it.
func (f *File) Stat() (fs.FileInfo, error) {
	return onDisk(f, "stat", func(d *disk) (fs.FileInfo, error) { return complete(d.file.Stat) })
}

// Sync is [os.File.Sync] through [hub.Offload]. No kill or timeout fails it.
func (f *File) Sync() error {
	_, err := onDisk(f, "sync", func(d *disk) (struct{}, error) {
		return complete(func() (struct{}, error) { return struct{}{}, d.file.Sync() })
	})
	return err
}

// onDisk makes a call that a polled pipe does not have.
func onDisk[T any](f *File, op string, call func(*disk) (T, error)) (value T, err error) {
	if err := f.checkMade(op); err != nil {
		return value, err
	}
	if f.disk == nil {
		return value, f.pathError(op, errors.ErrUnsupported)
	}
	value, err = call(f.disk)
	return value, f.pathError(op, err)
}

// disk is a file whose calls always end by themselves, so they can be waited for.
type disk struct {
	file *os.File

	// Reads take turns, since threads would run them in any order, and calls
	// made meanwhile wait behind them. A caller outside a hub does not: it may be
	// filling the Offload slot that the turn's holder needs.
	turn gate
}

func inTurn[T any](d *disk, call func() (T, error)) (value T, err error) {
	if hub.Current() == nil {
		return call()
	}
	if err := d.turn.enter("an earlier call on the File"); err != nil {
		return value, err
	}
	defer d.turn.leave()
	return call()
}

func (d *disk) Read(p []byte) (int, error) {
	return inTurn(d, func() (int, error) {
		return offload(func() (int, error) { return d.file.Read(p) })
	})
}

// Write keeps the baton, because its caller may be a logger that holds a native
// lock. The next greenlet to log would wait for that lock, and the hub with it.
func (d *disk) Write(p []byte) (int, error) {
	return afterReads(d, func() (int, error) { return d.file.Write(p) })
}

// afterReads makes call on the caller's goroutine, whatever cancels it. It
// switches only to let earlier Reads of d end.
func afterReads[T any](d *disk, call func() (T, error)) (T, error) {
	d.turn.mu.Lock()
	busy := d.turn.Taken()
	d.turn.mu.Unlock()
	if !busy || core.Current().InCallback() {
		return shielded(call)
	}
	return shielded(func() (T, error) { return inTurn(d, call) })
}

func (d *disk) Close() error { return d.closeOffHub(d.file.Close) }

// closeOffHub runs a close, which may flush to a network. It takes no Offload
// slot, or clean-up would queue behind the work that it is cleaning up after.
func (d *disk) closeOffHub(closeFile func() error) error {
	return wait.Close("closing "+d.file.Name(), closeFile)
}

func (d *disk) control(call func(fd uintptr)) error {
	raw, err := d.file.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(call)
}
