//go:build linux && (amd64 || arm64)

package kernel

import (
	"bytes"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

const (
	pipeCapacity = 64 << 10 // as on Linux
	atomicWrite  = 4096     // a write of up to this size is never split
)

// pipe is the bytes between a reading and a writing end.
type pipe struct {
	data           bytes.Buffer
	reader, writer pipeEnd
	blocked        wait.Queue[struct{}] // the calls that wait, on an end without O_NONBLOCK
	mu             native.Mutex         // only for that queue to let go of: the hub's baton guards the pipe
}

// pipeEnd is an open end of a pipe, which duplicated descriptors share.
type pipeEnd struct {
	*pipe
	flags       int // as F_GETFL reports them
	descriptors []*pipeDescriptor
}

// pipeDescriptor is a descriptor of a pipe's end.
type pipeDescriptor struct {
	*pipeEnd
	closeOnExec bool
	ready       func(read, write, unusual bool) // nil unless watched
}

func (k *Kernel) pipe(fds *[2]int32, flags int) error {
	if flags&^(unix.O_CLOEXEC|unix.O_NONBLOCK) != 0 {
		return errNotSimulated
	}
	p := new(pipe)
	p.reader = pipeEnd{pipe: p, flags: unix.O_RDONLY | flags&unix.O_NONBLOCK}
	p.writer = pipeEnd{pipe: p, flags: unix.O_WRONLY | flags&unix.O_NONBLOCK}
	fds[0] = int32(k.add(p.reader.newDescriptor(flags&unix.O_CLOEXEC != 0)))
	fds[1] = int32(k.add(p.writer.newDescriptor(flags&unix.O_CLOEXEC != 0)))
	return nil
}

func (e *pipeEnd) newDescriptor(closeOnExec bool) *pipeDescriptor {
	d := &pipeDescriptor{pipeEnd: e, closeOnExec: closeOnExec}
	e.descriptors = append(e.descriptors, d)
	return d
}

func (d *pipeDescriptor) close() error {
	d.descriptors = slices.DeleteFunc(d.descriptors, func(other *pipeDescriptor) bool { return other == d })
	d.changed()
	return nil
}

func (d *pipeDescriptor) watch(ready func(read, write, unusual bool)) {
	d.ready = ready
	d.reportEvents()
}

func (d *pipeDescriptor) reportEvents() {
	if d.ready != nil {
		d.ready(d.reads() && d.readable(), !d.reads() && d.writable(1), false)
	}
}

func (e *pipeEnd) reads() bool  { return e == &e.reader }
func (e *pipeEnd) closed() bool { return len(e.descriptors) == 0 }

func (p *pipe) room() int              { return pipeCapacity - p.data.Len() }
func (p *pipe) readable() bool         { return p.data.Len() > 0 || p.writer.closed() }
func (p *pipe) writable(size int) bool { return p.room() >= size || p.reader.closed() }

// changed has whoever waits at either end look again.
func (p *pipe) changed() {
	p.blocked.WakeAll()
	for _, d := range slices.Concat(p.reader.descriptors, p.writer.descriptors) {
		d.reportEvents()
	}
}

func (k *Kernel) pipeCall(d *pipeDescriptor, c call) (int64, error) {
	switch c.trap {
	case unix.SYS_READ:
		return count(d.read(c.bytes(1)))
	case unix.SYS_WRITE:
		return count(d.write(c.bytes(1)))
	case unix.SYS_WRITEV:
		return count(d.write(gather(pointer[unix.Iovec](c, 1), c.int(2))))
	case unix.SYS_FSTAT:
		*pointer[unix.Stat_t](c, 1) = unix.Stat_t{Mode: unix.S_IFIFO | 0o600, Nlink: 1, Blksize: blockSize}
		return 0, nil
	case unix.SYS_FCNTL:
		return k.pipeControl(d, c.int(1), c.int(2))
	case unix.SYS_DUP:
		return k.pipeControl(d, unix.F_DUPFD, 0)
	case unix.SYS_LSEEK, unix.SYS_PREAD64, unix.SYS_PWRITE64:
		return 0, unix.ESPIPE
	case unix.SYS_FSYNC, unix.SYS_FDATASYNC:
		return 0, unix.EINVAL
	}
	return 0, errNotSimulated
}

func (k *Kernel) pipeControl(d *pipeDescriptor, command, argument int) (int64, error) {
	switch command {
	case unix.F_DUPFD, unix.F_DUPFD_CLOEXEC:
		return k.add(d.newDescriptor(command == unix.F_DUPFD_CLOEXEC)), nil
	case unix.F_GETFD:
		if d.closeOnExec {
			return unix.FD_CLOEXEC, nil
		}
	case unix.F_SETFD:
		d.closeOnExec = argument&unix.FD_CLOEXEC != 0
	case unix.F_GETFL:
		return int64(d.flags), nil
	case unix.F_SETFL:
		d.flags = d.flags&^unix.O_NONBLOCK | argument&unix.O_NONBLOCK
	default:
		return 0, errNotSimulated
	}
	return 0, nil
}

func (e *pipeEnd) read(into []byte) (int, error) {
	switch {
	case !e.reads():
		return 0, unix.EBADF
	case len(into) == 0:
		return 0, nil
	}
	if err := e.await(e.readable); err != nil {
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
		err = e.await(func() bool { return e.writable(least) })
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

// await waits until ready is true, unless e has O_NONBLOCK.
func (e *pipeEnd) await(ready func() bool) error {
	switch {
	case ready():
		return nil
	case e.flags&unix.O_NONBLOCK != 0:
		return unix.EAGAIN
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.blocked.Until(&e.mu, "a pipe", core.Inside, ready) != nil {
		return unix.ECANCELED
	}
	return nil
}
