package osshim

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// File is a disk file, pipe or terminal whose calls park only the caller. It
// belongs to no hub, and its methods may be called concurrently. Errors other
// than [io.EOF] are [*fs.PathError]s.
//
// A disk file is read through [hub.Offload], within [hub.WithOffloadLimit]. A kill
// or timeout stops a read from starting, but one under way returns its result.
// Greenlets' calls take effect in the order they were made, except that ReadAt,
// Stat, Sync and Close do not wait for earlier ones.
//
// A disk file is written on the hub, as an [os.File] is. No kill or timeout fails
// the write, it works in a callback, and it switches only to wait for an earlier
// Read of the same File. So a logger, which holds a native lock, can write to one.
// On a slow disk, use [WriteFile] or write inside [hub.Offload].
//
// A wait on a pipe or terminal does not count towards the Offload limit, and a
// kill, a timeout or Close ends it.
type File struct {
	name   string
	device device
	disk   *disk  // nil for a polled pipe
	unlist func() // nil unless noteReader has listed it
}

// device is one of the ways to do I/O: disk, stream, standardOutput and polledPipe.
type device interface {
	io.ReadWriteCloser
	control(call func(fd uintptr)) error
}

// bulkWrite is the size from which a Write to a pipe is taken for part of a copy,
// not for a logger's record, and so may switch or fail although there is room.
const bulkWrite = 32 << 10

var errNotMade = fmt.Errorf("osshim: a nil or zero File; get one from Open, NewFile or Pipe: %w", os.ErrInvalid)

// NewFile takes over file, which Close then closes. It never changes the
// descriptor's mode, so it is safe on one that other processes share.
func NewFile(file *os.File) *File {
	if file == nil {
		panic("osshim: NewFile needs a file, not nil")
	}
	d := &disk{file: file}
	f := &File{name: file.Name(), device: d, disk: d}
	info, err := file.Stat()
	onDisk := err == nil && (info.Mode().IsRegular() || info.IsDir())
	if !onDisk {
		f.device = newStream(d)
		noteReader(f)
	}
	return f
}

// Pipe returns the two ends of a new pipe. On Unix the hub polls them itself.
func Pipe() (r, w *File, err error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	r, err = adoptPipe(readEnd)
	if err != nil {
		return nil, nil, errors.Join(err, writeEnd.Close())
	}
	w, err = adoptPipe(writeEnd)
	if err != nil {
		return nil, nil, errors.Join(err, r.Close())
	}
	return r, w, nil
}

// Name returns the name that the file was opened with.
func (f *File) Name() string { return f.name }

// Read waits for data and reads up to len(p) bytes. A Read that fails through a
// kill or timeout loses nothing: the next one gets the data.
func (f *File) Read(p []byte) (int, error) {
	if err := f.checkMade("read"); err != nil {
		return 0, err
	}
	n, err := f.device.Read(p)
	return n, f.pathError("read", err)
}

// Write writes all of p, with no other Write in between. If it is cut short it
// returns the count written.
//
// Less than 32 KiB goes to a pipe or terminal that has room without a switch, even
// if the caller is cancelled; on macOS that holds only for an end of a [Pipe], and
// on Windows for none. Otherwise Write parks, which a logger that greenlets share
// must not do: if its reader may fall behind, give it [Stderr] or a disk file.
//
// On a pipe or terminal that is not polled, the count includes up to 4 KiB that
// the system is still taking. The hub's shutdown waits for them, as does Close for
// up to a second. If they fail, the next Write, Close or the error handler says so.
func (f *File) Write(p []byte) (int, error) {
	if err := f.checkMade("write"); err != nil {
		return 0, err
	}
	n, err := f.device.Write(p)
	return n, f.pathError("write", err)
}

// Close closes the file, even if the caller is killed or timed out. Calls
// waiting on a pipe or terminal, and all later ones, fail with [os.ErrClosed].
// It may switch, except on Unix for an end of a [Pipe]. In a callback a new
// greenlet does the waiting, and a failure goes to the hub's error handler.
func (f *File) Close() error {
	if err := f.checkMade("close"); err != nil {
		return err
	}
	if f.unlist != nil {
		f.unlist()
	}
	return f.pathError("close", f.device.Close())
}

// Control calls fn with the descriptor, which stays open until fn returns, for
// [Select] or an ioctl. fn may park, but must not close f or change its mode.
func (f *File) Control(fn func(fd uintptr)) error {
	if fn == nil {
		panic("osshim: File.Control needs a function, not nil")
	}
	if err := f.checkMade("control"); err != nil {
		return err
	}
	return f.pathError("control", f.device.control(fn))
}

func (f *File) checkMade(op string) error {
	if f == nil || f.device == nil {
		return &fs.PathError{Op: op, Err: errNotMade}
	}
	return nil
}

func (f *File) pathError(op string, err error) error {
	//nolint:errorlint // only these very values already have the right shape
	if _, shaped := err.(*fs.PathError); shaped || err == nil || err == io.EOF {
		return err
	}
	return &fs.PathError{Op: op, Path: f.name, Err: err}
}
