//go:build unix

package pollfd

import (
	"errors"
	"net"
	"syscall"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// Do takes dir's turn and runs call until it returns something other than
// EINTR or EAGAIN, waiting for readiness after each EAGAIN. Close, the deadline
// and cancellation end the wait. reason names it in deadlock reports.
//
// Close waits for call, which therefore must not park or close fd.
func (fd *FD) Do(dir Direction, reason string, call func(sysfd int) error) error {
	return fd.retry(dir, reason, func() error {
		fd.beginCall()
		defer fd.endCall()
		for {
			if err := call(fd.sysfd); !errors.Is(err, syscall.EINTR) {
				return err
			}
		}
	})
}

// Consumed says that a call of Do has taken n bytes from a stream, which count against what
// may be read after the deadline.
func (fd *FD) Consumed(n int) {
	fd.mu.Lock()
	defer fd.mu.Unlock()
	if n > 1 { // Do has counted one byte.
		fd.sides[Read].Consumed(n - 1)
	}
}

// Inspect runs call, such as a getsockopt, with the descriptor held open. It
// takes no turn and ignores deadlines and cancellation.
//
// Close waits for call, which therefore must not park or close fd.
func (fd *FD) Inspect(call func(sysfd int) error) error {
	fd.mu.Lock()
	defer fd.mu.Unlock()
	if fd.closed() {
		return net.ErrClosed
	}
	fd.beginCall()
	defer fd.endCall()
	return call(fd.sysfd)
}

// RawControl is [syscall.RawConn.Control]. The callback may do anything: a
// Close meanwhile returns at once, and takes effect when the callback ends.
// Like RawRead and RawWrite, it forbids the shortcut.
func (fd *FD) RawControl(callback func(sysfd uintptr)) error {
	fd.mu.Lock()
	defer fd.mu.Unlock()
	if fd.closed() {
		return net.ErrClosed
	}
	fd.beginCallback()
	defer fd.endCallback()
	callback(uintptr(fd.sysfd))
	return nil
}

// RawRead is [syscall.RawConn.Read]: it runs callback until that returns true,
// waiting as Do does after each false.
func (fd *FD) RawRead(callback func(sysfd uintptr) (done bool)) error {
	return fd.raw(Read, "raw read", callback)
}

// RawWrite is RawRead for the write direction.
func (fd *FD) RawWrite(callback func(sysfd uintptr) (done bool)) error {
	return fd.raw(Write, "raw write", callback)
}

func (fd *FD) raw(dir Direction, reason string, callback func(uintptr) bool) error {
	return fd.retry(dir, reason, func() error {
		fd.beginCallback()
		defer fd.endCallback()
		if callback(uintptr(fd.sysfd)) {
			return nil
		}
		return syscall.EAGAIN
	})
}

// retry holds dir's turn while attempt returns EAGAIN. attempt starts with mu
// held and must end so, even by a panic.
func (fd *FD) retry(dir Direction, reason string, attempt func() error) error {
	t := core.Current()
	if dir == Write {
		defer fd.pacer.EndWrite(t)
	}
	if err := fd.enter(t, dir, reason); err != nil {
		return err
	}
	defer fd.leave(dir)
	if dir == Read {
		fd.shortcut.drained = false // Clearing edge below would otherwise hide data from Read.
	}
	for {
		fd.edge[dir] = false
		fd.keepNonblocking()
		if err := attempt(); !errors.Is(err, syscall.EAGAIN) {
			fd.sides[dir].Consumed(0)
			return err
		}
		if err := fd.awaitEdge(t, dir, reason); err != nil {
			return err
		}
	}
}
