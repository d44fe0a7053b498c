package osshim

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/greenhub/greenhub/syncshim"
)

// File is a disk file, pipe or terminal whose calls park only the caller. It
// belongs to no hub, and its methods may be called concurrently. Errors other
// than [io.EOF] are [*fs.PathError]s.
//
// A disk file is served by [hub.Offload], within [hub.WithOffloadLimit]. A kill
// or timeout stops a call from starting, but one under way runs to its end and
// returns its result. Greenlets' calls take effect in the order they were made,
// except that ReadAt, Stat and Close do not wait for earlier ones.
//
// A wait on a pipe or terminal does not count towards that limit, and a kill, a
// timeout or Close ends it.
type File struct {
	name   string
	device device
	file   *os.File       // nil for a polled pipe
	turn   syncshim.Mutex // see inTurn
}

// device is one of the three ways to do I/O: disk, stream and polledPipe.
type device interface {
	io.ReadWriteCloser
	control(call func(fd uintptr)) error
}

// NewFile takes over file, which Close then closes. It never changes the
// descriptor's mode, so it is safe on one that other processes share.
func NewFile(file *os.File) *File {
	if file == nil {
		panic("osshim: NewFile needs a file, not nil")
	}
	f := &File{name: file.Name(), file: file}
	if info, err := file.Stat(); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
		f.device = disk{file, &f.turn}
	} else {
		f.device = &stream{disk: disk{file, &f.turn}}
	}
	return f
}

// There is one File for each, so that data held after a cancelled Read reaches
// the next reader.
var (
	stdin  = sync.OnceValue(func() *File { return NewFile(os.Stdin) })
	stdout = sync.OnceValue(func() *File { return NewFile(os.Stdout) })
	stderr = sync.OnceValue(func() *File { return NewFile(os.Stderr) })
)

// Stdin returns [os.Stdin], as it was at the first call.
func Stdin() *File { return stdin() }

// Stdout returns [os.Stdout], as it was at the first call.
func Stdout() *File { return stdout() }

// Stderr returns [os.Stderr], as it was at the first call.
func Stderr() *File { return stderr() }

// Pipe returns the two ends of a new pipe. On Unix the hub polls them itself.
func Pipe() (r, w *File, err error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	if r, err = adoptPipe(readEnd); err != nil {
		return nil, nil, errors.Join(err, writeEnd.Close())
	}
	if w, err = adoptPipe(writeEnd); err != nil {
		return nil, nil, errors.Join(err, r.Close())
	}
	return r, w, nil
}

// Name returns the name that the file was opened with.
func (f *File) Name() string { return f.name }

// Read waits for data and reads up to len(p) bytes. A Read that fails through a
// kill or timeout loses nothing: the next one gets the data.
func (f *File) Read(p []byte) (int, error) {
	n, err := f.device.Read(p)
	return n, f.pathError("read", err)
}

// Write writes all of p, with no other Write in between. If it is cut short it
// returns the count written. On a pipe or terminal that is not polled, the count
// includes up to 4 KiB that the system is still taking, and which Close waits
// for, up to a second.
func (f *File) Write(p []byte) (int, error) {
	n, err := f.device.Write(p)
	return n, f.pathError("write", err)
}

// Close closes the file, even if the caller is killed or timed out. Calls
// waiting on a pipe or terminal, and all later ones, fail with [os.ErrClosed].
// It may switch, except on Unix for an end of a [Pipe].
func (f *File) Close() error { return f.pathError("close", f.device.Close()) }

// Control calls fn with the descriptor, which stays open until fn returns, for
// [Select] or an ioctl. fn may park, but must not close f or change its mode.
func (f *File) Control(fn func(fd uintptr)) error {
	return f.pathError("control", f.device.control(fn))
}

func (f *File) pathError(op string, err error) error {
	//nolint:errorlint // only these very values already have the right shape
	if _, shaped := err.(*fs.PathError); shaped || err == nil || err == io.EOF {
		return err
	}
	return &fs.PathError{Op: op, Path: f.name, Err: err}
}
