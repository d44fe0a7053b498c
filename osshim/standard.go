package osshim

import (
	"os"
	"sync"
	"time"
)

// There is one File for each, so that data held after a cancelled Read reaches
// the next reader.
var (
	stdin  = sync.OnceValue(func() *File { return NewFile(os.Stdin) })
	stdout = sync.OnceValue(func() *File { return newStandardOutput(os.Stdout) })
	stderr = sync.OnceValue(func() *File { return newStandardOutput(os.Stderr) })
)

// Stdin returns [os.Stdin], as it was at the first call.
func Stdin() *File { return stdin() }

// Stdout returns [os.Stdout], as it was at the first call. Whatever it leads to,
// it is written as a disk file is, so loggers and clean-up can rely on it, and a
// reader that falls behind stalls the hub. For output that parks its writer
// instead, and that a kill can cut short, use NewFile(os.Stdout).
//
// A program may capture its own output, on Linux: if Stdout leads to a pipe whose
// reading end is a File that a greenlet made, a Write parks when that pipe is full.
func Stdout() *File { return stdout() }

// Stderr is [Stdout] for [os.Stderr].
func Stderr() *File { return stderr() }

// standardOutput is a stream whose Write keeps the baton. If it parked on a full
// pipe with a logger's lock held, the hub could not resume when the reader did.
type standardOutput struct{ *stream }

func newStandardOutput(file *os.File) *File {
	f := NewFile(file)
	if s, ok := f.device.(*stream); ok {
		f.device = standardOutput{s}
	}
	return f
}

func (o standardOutput) Write(p []byte) (n int, err error) {
	if o.captured() {
		return o.writeCaptured(p)
	}
	for {
		written, err := o.disk.Write(p[n:])
		n += written
		if !worthRetrying(err) {
			return n, err
		}
		time.Sleep(roomInterval)
	}
}

// captured reports whether the stream can drain only while a hub runs.
func (o standardOutput) captured() (captured bool) {
	_ = o.control(func(fd uintptr) { captured = drainedByAGreenlet(fd) }) // the write will report a closed file
	return captured
}

// writeCaptured parks whenever the pipe is full, and only then.
func (o standardOutput) writeCaptured(p []byte) (n int, err error) {
	if err := o.writing.enter("File.Write"); err != nil {
		return 0, err
	}
	defer o.writing.leave()
	for n < len(p) {
		if !o.hasRoom() {
			if err := o.await(&o.writing, Watch{Write: true}); err != nil {
				return n, err
			}
		}
		written, err := o.disk.Write(p[n:min(len(p), n+maxStreamWrite)])
		n += written
		if err != nil && !worthRetrying(err) {
			return n, err
		}
	}
	return n, nil
}
