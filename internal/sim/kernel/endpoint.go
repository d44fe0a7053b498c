//go:build linux && (amd64 || arm64)

package kernel

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// endpoint is what the duplicated descriptors of a socket, or of one end of a pipe, share.
type endpoint struct {
	owner       endpointOwner
	flags       int // as F_GETFL reports them
	descriptors []*endpointDescriptor
	reports     int                  // how often its owner may have changed
	putOff      error                // what ended a receive that had data to return; the next one returns it
	blocked     wait.Queue[struct{}] // the calls that wait, without O_NONBLOCK
	mu          native.Mutex         // only for that queue to let go of: the hub's baton guards the endpoint
}

// endpointOwner is the socket or the end of a pipe that an endpoint is part of.
type endpointOwner interface {
	// reportEvents has report told what is ready now.
	reportEvents()
	// release follows the close of the last descriptor.
	release()
}

type endpointDescriptor struct {
	*endpoint
	closeOnExec bool
	ready       func(read, write, unusual bool) // nil unless watched
}

// addEndpoint returns the first descriptor of e, which is part of owner. flags are as for open.
func (k *Kernel) addEndpoint(e *endpoint, owner endpointOwner, flags int) int64 {
	e.owner = owner
	e.flags = flags &^ unix.O_CLOEXEC
	return k.add(e.newDescriptor(flags&unix.O_CLOEXEC != 0))
}

func (e *endpoint) newDescriptor(closeOnExec bool) *endpointDescriptor {
	d := &endpointDescriptor{endpoint: e, closeOnExec: closeOnExec}
	e.descriptors = append(e.descriptors, d)
	return d
}

func (e *endpoint) closed() bool { return len(e.descriptors) == 0 }
func (e *endpoint) blocks() bool { return e.flags&unix.O_NONBLOCK == 0 }

func (d *endpointDescriptor) close() error {
	d.descriptors = slices.DeleteFunc(d.descriptors, func(other *endpointDescriptor) bool { return other == d })
	if d.closed() {
		d.owner.release()
	}
	return nil
}

func (d *endpointDescriptor) watch(ready func(read, write, unusual bool)) {
	d.ready = ready
	d.owner.reportEvents()
}

// report has whoever waits on e look again.
func (e *endpoint) report(read, write bool) {
	e.reports++
	e.blocked.WakeAll()
	for _, d := range e.descriptors {
		if d.ready != nil {
			d.ready(read, write, false)
		}
	}
}

// await waits until ready is true, unless e has O_NONBLOCK.
func (e *endpoint) await(reason string, ready func() bool) error {
	switch {
	case ready():
		return nil
	case !e.blocks():
		return unix.EAGAIN
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.blocked.Until(&e.mu, reason, core.Inside, ready) != nil {
		return unix.ECANCELED
	}
	return nil
}

// awaitReport waits until a call on a socket that failed with EAGAIN is worth another try.
func (e *endpoint) awaitReport() error {
	seen := e.reports
	return e.await("a socket", func() bool { return e.reports != seen })
}

func (k *Kernel) endpointCall(d *endpointDescriptor, c call) (int64, error) {
	switch c.trap {
	case unix.SYS_FSTAT:
		*pointer[unix.Stat_t](c, 1) = unix.Stat_t{Mode: d.mode(), Nlink: 1, Blksize: blockSize}
		return 0, nil
	case unix.SYS_FCNTL:
		return k.endpointControl(d, c.int(1), c.int(2))
	case unix.SYS_DUP:
		return k.endpointControl(d, unix.F_DUPFD, 0)
	case unix.SYS_LSEEK, unix.SYS_PREAD64, unix.SYS_PWRITE64:
		return 0, unix.ESPIPE
	case unix.SYS_FSYNC, unix.SYS_FDATASYNC:
		return 0, unix.EINVAL
	}
	// This is a switch because a call through the interface would let c escape from the stack.
	switch owner := d.owner.(type) {
	case *socket:
		return k.socketCall(owner, c)
	case *netlinkSocket:
		return owner.call(c)
	}
	return d.owner.(*pipeEnd).call(c)
}

func (e *endpoint) mode() uint32 {
	if _, isPipe := e.owner.(*pipeEnd); isPipe {
		return unix.S_IFIFO | 0o600
	}
	return unix.S_IFSOCK | 0o777
}

func (k *Kernel) endpointControl(d *endpointDescriptor, command, argument int) (int64, error) {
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
