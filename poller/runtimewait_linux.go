package poller

import (
	"cmp"
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// runtimeWait sleeps until an epoll set has events, inside Go's own poller. No
// thread sits in a system call, so an interrupt is a goroutine switch rather
// than a round trip through the kernel.
//
// Go's poller does not watch the set itself, or every socket event would wake
// an idle thread while the owner is busy. It watches an outer set that holds
// the inner one, one-shot and armed only for a sleep.
type runtimeWait struct {
	inner, outer int
	file         *os.File // owns outer
	conn         syscall.RawConn
	interrupted  atomic.Bool

	// Owned by wait.
	innerArmed bool
	check      func(uintptr) bool
	checkErr   error
	events     [1]unix.EpollEvent
}

func openRuntimeWait(inner int) (*runtimeWait, error) {
	outer, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	r := &runtimeWait{inner: inner, outer: outer}
	r.check = r.step
	err = errors.Join(
		r.control(unix.EPOLL_CTL_ADD, unix.EPOLLONESHOT),
		unix.SetNonblock(outer, true), // NewFile polls only non-blocking descriptors.
	)
	r.file = os.NewFile(uintptr(outer), "epoll")
	if err == nil {
		err = r.file.SetReadDeadline(time.Time{}) // NewFile does not say if Go's poller refused it
	}
	if err == nil {
		r.conn, err = r.file.SyscallConn()
	}
	if err != nil {
		_ = r.file.Close()
		return nil, err
	}
	return r, nil
}

func (r *runtimeWait) control(op int, bits uint32) error {
	event := unix.EpollEvent{Events: bits}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(r.outer, op, r.inner, &event))
}

// wait blocks until the inner set has events or interrupt is called. It may return early.
func (r *runtimeWait) wait() error {
	if r.interrupted.Load() {
		return nil
	}
	r.checkErr = nil
	err := r.conn.Read(r.check)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return cmp.Or(err, r.checkErr)
	}
	if r.interrupted.Load() {
		return nil
	}
	return r.clearInterrupt() // The deadline was left over from an interrupt that has been served.
}

// clearInterrupt undoes both halves of an interrupt, the deadline first and then the flag, which is
// the opposite of interrupt's order. So an interrupt whose deadline is wiped here loses its flag too,
// and cannot silence later ones. The return from wait that follows serves it. An interrupt whose
// deadline is set afterwards costs one early return.
func (r *runtimeWait) clearInterrupt() error {
	err := r.file.SetReadDeadline(time.Time{})
	r.interrupted.Swap(false) // Unlike Store, this orders us after every interrupt that it serves.
	return err
}

// step reports whether to stop waiting. Go's poller is listening by now, so arming the inner set
// tells it of the events that the set already holds.
func (r *runtimeWait) step(uintptr) bool {
	if r.innerArmed {
		return r.drain()
	}
	r.checkErr = r.control(unix.EPOLL_CTL_MOD, unix.EPOLLIN|unix.EPOLLONESHOT)
	r.innerArmed = r.checkErr == nil
	return !r.innerArmed
}

// drain consumes the outer set's event, which disarms the inner one.
//
// Unlike epollTake it tells the runtime of its system call, which is what
// rouses the runtime's monitor thread after an idle spell. Without that thread
// nothing is preempted, and Go's poller is not read while processors are busy.
func (r *runtimeWait) drain() bool {
	n, err := unix.EpollWait(r.outer, r.events[:], 0)
	if err != nil {
		if !errors.Is(err, unix.EINTR) {
			r.checkErr = os.NewSyscallError("epoll_wait", err)
		}
		return true
	}
	r.innerArmed = n == 0
	return n > 0
}

func (r *runtimeWait) interrupt() error {
	if r.interrupted.Swap(true) {
		return nil
	}
	return r.file.SetReadDeadline(time.Unix(1, 0))
}
