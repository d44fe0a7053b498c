//go:build linux && (amd64 || arm64)

package kernel

import (
	"bytes"

	"golang.org/x/sys/unix"
)

const (
	pipeCapacity = 64 << 10 // as on Linux
	atomicWrite  = 4096     // a write of up to this size is never split
)

// pipe is the bytes between a reading and a writing end.
type pipe struct {
	data           bytes.Buffer
	reader, writer pipeEnd
}

// pipeEnd is an open end of a pipe.
type pipeEnd struct {
	endpoint
	*pipe
}

func (k *Kernel) pipe(fds *[2]int32, flags int) error {
	if flags&^(unix.O_CLOEXEC|unix.O_NONBLOCK) != 0 {
		return errNotSimulated
	}
	p := new(pipe)
	p.reader.pipe = p
	p.writer.pipe = p
	fds[0] = int32(k.addEndpoint(&p.reader.endpoint, &p.reader, unix.O_RDONLY|flags))
	fds[1] = int32(k.addEndpoint(&p.writer.endpoint, &p.writer, unix.O_WRONLY|flags))
	return nil
}

func (e *pipeEnd) release()      { e.changed() }
func (e *pipeEnd) reportEvents() { e.report(e.reads() && e.readable(), !e.reads() && e.writable(1)) }

func (e *pipeEnd) reads() bool { return e == &e.reader }

func (p *pipe) room() int              { return pipeCapacity - p.data.Len() }
func (p *pipe) readable() bool         { return p.data.Len() > 0 || p.writer.closed() }
func (p *pipe) writable(size int) bool { return p.room() >= size || p.reader.closed() }

// changed has whoever waits at either end look again.
func (p *pipe) changed() {
	p.reader.reportEvents()
	p.writer.reportEvents()
}

func (e *pipeEnd) call(c call) (int64, error) {
	switch c.trap {
	case unix.SYS_READ:
		return count(e.read(c.bytes(1)))
	case unix.SYS_WRITE:
		return count(e.write(c.bytes(1)))
	case unix.SYS_WRITEV:
		return count(e.write(gather(pointer[unix.Iovec](c, 1), c.int(2))))
	}
	return 0, errNotSimulated
}

func (e *pipeEnd) read(into []byte) (int, error) {
	switch {
	case !e.reads():
		return 0, unix.EBADF
	case len(into) == 0:
		return 0, nil
	}
	if err := e.await("a pipe", e.readable); err != nil {
		return 0, err
	}
	defer e.changed()
	return copy(into, e.data.Next(len(into))), nil
}

func (e *pipeEnd) write(data []byte) (n int, err error) {
	if e.reads() {
		return 0, unix.EBADF
	}
	least := 1
	if len(data) <= atomicWrite {
		least = len(data)
	}
	for n < len(data) && err == nil {
		err = e.await("a pipe", func() bool { return e.writable(least) })
		if err == nil && e.reader.closed() {
			err = unix.EPIPE
		}
		if err == nil {
			part := data[n:min(len(data), n+e.room())]
			e.data.Write(part)
			n += len(part)
			e.changed()
		}
	}
	if n > 0 {
		err = nil // a short write succeeds, and the next call gets the error
	}
	return n, err
}
