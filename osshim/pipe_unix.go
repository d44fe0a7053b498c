//go:build unix

package osshim

import (
	"cmp"
	"errors"
	"io"
	"os"
	"runtime"
	"syscall"

	"github.com/greenhub/greenhub/internal/transport/pollfd"
)

// adoptPipe takes over a pipe end that no other process shares, whose mode is
// therefore ours to set. It closes end, even on failure.
func adoptPipe(end *os.File) (*File, error) {
	defer end.Close()
	return pollDuplicate(end.Name(), end.Fd())
}

// duplicatePipe returns a File for the same end of a polled pipe, which stays
// open when f is closed.
func duplicatePipe(f *File) (twin *File, err error) {
	closed := f.Control(func(fd uintptr) { twin, err = pollDuplicate(f.name, fd) })
	return twin, cmp.Or(closed, err)
}

func pollDuplicate(name string, original uintptr) (*File, error) {
	sysfd, err := duplicate(original)
	if err != nil {
		return nil, err
	}
	if err := syscall.SetNonblock(sysfd, true); err != nil {
		_ = syscall.Close(sysfd)
		return nil, os.NewSyscallError("fcntl", err)
	}
	fd := pollfd.New(sysfd)
	f := &File{name: name, device: &polledPipe{fd: fd}}
	runtime.AddCleanup(f, func(fd *pollfd.FD) { _ = fd.Close() }, fd)
	noteReader(f)
	return f, nil
}

// polledPipe is a non-blocking pipe end, read and written on the hub.
type polledPipe struct {
	fd      *pollfd.FD
	writing gate // keeps the two parts of a Write together
}

func (p *polledPipe) Read(b []byte) (int, error) {
	n, err := p.fd.Read(b)
	if n == 0 && len(b) > 0 {
		err = cmp.Or(err, io.EOF)
	}
	return n, fileError(err)
}

func (p *polledPipe) Write(b []byte) (n int, err error) {
	if err := p.writing.enter("File.Write"); err != nil {
		return 0, err
	}
	defer p.writing.leave()
	if len(b) < bulkWrite {
		// FD.Write may switch although there is room, which a logger must not.
		err := p.fd.Inspect(func(sysfd int) (err error) {
			n, err = syscall.Write(sysfd, b)
			return err
		})
		n = max(n, 0)
		if err == nil && n == len(b) {
			return n, nil
		}
		if err != nil && !errors.Is(err, syscall.EAGAIN) && !errors.Is(err, syscall.EINTR) {
			return 0, fileError(err)
		}
	}
	rest, err := p.fd.Write(b[n:])
	return n + rest, fileError(err)
}

func (p *polledPipe) Close() error { return fileError(p.fd.Close()) }

func (p *polledPipe) control(call func(fd uintptr)) error { return fileError(p.fd.RawControl(call)) }
