package osshim

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/sched"
	"github.com/greenhub/greenhub/syncshim"
)

// Open is [os.Open] through [hub.Offload].
func Open(name string) (*File, error) { return OpenFile(name, os.O_RDONLY, 0) }

// Create is [os.Create] through [hub.Offload].
func Create(name string) (*File, error) {
	return OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// OpenFile is [os.OpenFile] through [hub.Offload]. Opening a named pipe waits
// for its other end, and no kill or timeout ends that wait; O_NONBLOCK avoids it.
func OpenFile(name string, flag int, perm fs.FileMode) (*File, error) {
	return offload(func() (*File, error) {
		file, err := os.OpenFile(name, flag, perm)
		if err != nil {
			return nil, err
		}
		return NewFile(file), nil
	})
}

// ReadFile is [os.ReadFile] as one [hub.Offload] call.
func ReadFile(name string) ([]byte, error) {
	return offload(func() ([]byte, error) { return os.ReadFile(name) })
}

// WriteFile is [os.WriteFile] as one [hub.Offload] call.
func WriteFile(name string, data []byte, perm fs.FileMode) error {
	_, err := offload(func() (struct{}, error) { return struct{}{}, os.WriteFile(name, data, perm) })
	return err
}

// ReadAt is [os.File.ReadAt] through [hub.Offload].
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	return onDisk(f, nil, "read", func() (int, error) { return f.file.ReadAt(p, offset) })
}

// WriteAt is [os.File.WriteAt] through [hub.Offload].
func (f *File) WriteAt(p []byte, offset int64) (int, error) {
	return onDisk(f, &f.turn, "write", func() (int, error) { return f.file.WriteAt(p, offset) })
}

// Seek is [os.File.Seek] through [hub.Offload].
func (f *File) Seek(offset int64, whence int) (int64, error) {
	return onDisk(f, &f.turn, "seek", func() (int64, error) { return f.file.Seek(offset, whence) })
}

// Stat is [os.File.Stat] through [hub.Offload].
func (f *File) Stat() (fs.FileInfo, error) { return onDisk(f, nil, "stat", f.file.Stat) }

// Sync is [os.File.Sync] through [hub.Offload].
func (f *File) Sync() error {
	_, err := onDisk(f, &f.turn, "sync", func() (struct{}, error) { return struct{}{}, f.file.Sync() })
	return err
}

// onDisk makes a call that a polled pipe does not have.
func onDisk[T any](f *File, turn *syncshim.Mutex, op string, call func() (T, error)) (value T, err error) {
	if f.file == nil {
		return value, f.pathError(op, errors.ErrUnsupported)
	}
	value, err = inTurn(turn, call)
	return value, f.pathError(op, err)
}

// inTurn offloads call once earlier calls have ended, since threads would run
// them in any order. With a nil turn it does not wait. Nor does a caller outside
// a hub, which may be filling the Offload slot that the turn's holder needs.
func inTurn[T any](turn *syncshim.Mutex, call func() (T, error)) (value T, err error) {
	if turn == nil || hub.Current() == nil {
		return offload(call)
	}
	if !turn.TryLock() {
		release := expectOutside() // the holder may be in another hub
		err = turn.Acquire()
		release()
		if err != nil {
			return value, err
		}
	}
	defer turn.Unlock()
	return offload(call)
}

func offload[T any](call func() (T, error)) (T, error) {
	return hub.Offload(func(context.Context) (T, error) { return call() })
}

// disk is a file whose calls always end by themselves, so they can be waited for.
type disk struct {
	file *os.File
	turn *syncshim.Mutex
}

func (d disk) Read(p []byte) (int, error) {
	return inTurn(d.turn, func() (int, error) { return d.file.Read(p) })
}

func (d disk) Write(p []byte) (int, error) {
	return inTurn(d.turn, func() (int, error) { return d.file.Write(p) })
}

func (d disk) Close() error { return closeOffHub(d.file.Close) }

// closeOffHub runs a close, which may flush to a network. It takes no Offload
// slot, or clean-up would queue behind the work that it is cleaning up after.
func closeOffHub(closeFile func() error) error {
	if inCallback() {
		native.Go(func() { _ = closeFile() }) // a callback cannot wait for the result
		return nil
	}
	return sched.Shield(func() error {
		_, err := sched.Detach("File.Close", func(context.Context) (struct{}, error) {
			return struct{}{}, closeFile()
		})
		return err
	})
}

func (d disk) control(call func(fd uintptr)) error {
	raw, err := d.file.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(call)
}
