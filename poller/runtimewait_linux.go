package poller

import (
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
// the inner one, one-shot and armed only for a sleep, and a timerfd, which
// unlike epoll's own timeout is finer than a millisecond.
type runtimeWait struct {
	inner, outer, timer int
	file                *os.File // owns outer
	conn                syscall.RawConn
	interrupted         atomic.Bool

	// Owned by wait.
	innerArmed bool
	alarm      time.Time // when timer fires; zero once it has
	check      func(uintptr) bool
	checkErr   error
	events     [2]unix.EpollEvent
}

func openRuntimeWait(inner int) (*runtimeWait, error) {
	outer, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	timer, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		_ = unix.Close(outer)
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	r := &runtimeWait{inner: inner, outer: outer, timer: timer}
	r.check = r.drain
	err = errors.Join(
		r.control(unix.EPOLL_CTL_ADD, inner, unix.EPOLLONESHOT),
		r.control(unix.EPOLL_CTL_ADD, timer, unix.EPOLLIN|unix.EPOLLET),
		unix.SetNonblock(outer, true), // NewFile polls only non-blocking descriptors
	)
	r.file = os.NewFile(uintptr(outer), "epoll")
	if err == nil {
		err = r.file.SetReadDeadline(time.Time{}) // NewFile does not say if Go's poller refused it
	}
	if err == nil {
		r.conn, err = r.file.SyscallConn()
	}
	if err != nil {
		_ = r.close()
		return nil, err
	}
	return r, nil
}

func (r *runtimeWait) control(op, fd int, bits uint32) error {
	event := unix.EpollEvent{Events: bits, Fd: int32(fd)}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(r.outer, op, fd, &event))
}

// wait blocks until the inner set has events, the timeout passes or interrupt is
// called. It may return early.
func (r *runtimeWait) wait(timeout time.Duration) error {
	if r.interrupted.Load() {
		return r.clearInterrupt()
	}
	if err := r.arm(timeout); err != nil {
		return err
	}
	r.checkErr = nil
	err := r.conn.Read(r.check)
	if err == nil {
		return r.checkErr
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return r.clearInterrupt()
}

// clearInterrupt takes back both halves of an interrupt, in the opposite order to interrupt's. An
// interrupt whose deadline is wiped here therefore loses its flag too, and cannot
// silence later ones; the return that follows serves it. One whose deadline
// lands afterwards costs an early return.
func (r *runtimeWait) clearInterrupt() error {
	err := r.file.SetReadDeadline(time.Time{})
	r.interrupted.Swap(false) // unlike Store, this orders us after every interrupt it serves
	return err
}

func (r *runtimeWait) arm(timeout time.Duration) error {
	if !r.innerArmed {
		if err := r.control(unix.EPOLL_CTL_MOD, r.inner, unix.EPOLLIN|unix.EPOLLONESHOT); err != nil {
			return err
		}
		r.innerArmed = true
	}
	if timeout < 0 {
		return nil
	}
	// An earlier alarm will do, since callers recompute and wait again. That
	// saves a system call in each sleep of a server with far-off deadlines.
	alarm := time.Now().Add(timeout)
	if !r.alarm.IsZero() && !r.alarm.After(alarm) {
		return nil
	}
	r.alarm = alarm
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(timeout))}
	return os.NewSyscallError("timerfd_settime", unix.TimerfdSettime(r.timer, 0, &spec, nil))
}

// drain consumes the outer set's events and reports whether to stop waiting.
//
// Unlike epollTake it tells the runtime of its system call, which is what
// rouses the runtime's monitor thread after an idle spell. Without that thread
// nothing is preempted, and Go's poller is not read while processors are busy.
func (r *runtimeWait) drain(uintptr) bool {
	n, err := unix.EpollWait(r.outer, r.events[:], 0)
	if err != nil {
		if !errors.Is(err, unix.EINTR) {
			r.checkErr = os.NewSyscallError("epoll_wait", err)
		}
		return true
	}
	for _, event := range r.events[:n] {
		if int(event.Fd) == r.inner {
			r.innerArmed = false
		} else {
			r.alarm = time.Time{}
		}
	}
	return n > 0
}

func (r *runtimeWait) interrupt() error {
	if r.interrupted.Swap(true) {
		return nil
	}
	return r.file.SetReadDeadline(time.Unix(1, 0))
}

func (r *runtimeWait) close() error {
	return errors.Join(r.file.Close(), os.NewSyscallError("close", unix.Close(r.timer)))
}
