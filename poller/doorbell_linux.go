package poller

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// doorbell sleeps until an epoll set has events, inside Go's own poller. No
// thread sits in a system call, so an interrupt is a goroutine switch rather
// than a round trip through the kernel.
//
// Go's poller does not watch the set itself, or every socket event would wake
// an idle thread while the owner is busy. It watches an outer set that holds
// the inner one, one-shot and armed only for a sleep, and a timerfd, which
// unlike epoll's own timeout is finer than a millisecond.
type doorbell struct {
	inner, outer, timer int
	file                *os.File // owns outer
	conn                syscall.RawConn
	rung                atomic.Bool

	// Owned by wait.
	innerArmed bool
	alarm      time.Time // when timer fires; zero once it has
	check      func(uintptr) bool
	checkErr   error
	events     [2]unix.EpollEvent
}

func openDoorbell(inner int) (*doorbell, error) {
	outer, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	timer, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		_ = unix.Close(outer)
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	d := &doorbell{inner: inner, outer: outer, timer: timer}
	d.check = d.drain
	err = errors.Join(
		d.control(unix.EPOLL_CTL_ADD, inner, unix.EPOLLONESHOT),
		d.control(unix.EPOLL_CTL_ADD, timer, unix.EPOLLIN|unix.EPOLLET),
		unix.SetNonblock(outer, true), // NewFile polls only non-blocking descriptors
	)
	d.file = os.NewFile(uintptr(outer), "epoll")
	if err == nil {
		err = d.file.SetReadDeadline(time.Time{}) // NewFile does not say if Go's poller refused it
	}
	if err == nil {
		d.conn, err = d.file.SyscallConn()
	}
	if err != nil {
		_ = d.close()
		return nil, err
	}
	return d, nil
}

func (d *doorbell) control(op, fd int, bits uint32) error {
	event := unix.EpollEvent{Events: bits, Fd: int32(fd)}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(d.outer, op, fd, &event))
}

// wait blocks until the inner set has events, the timeout passes or ring is
// called. It may return early.
func (d *doorbell) wait(timeout time.Duration) error {
	if d.rung.Load() {
		return d.answer()
	}
	if err := d.arm(timeout); err != nil {
		return err
	}
	d.checkErr = nil
	err := d.conn.Read(d.check)
	if err == nil {
		return d.checkErr
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return d.answer()
}

// answer takes back both halves of a ring, in the opposite order to ring's. A
// ring whose deadline is wiped here therefore loses its flag too, and cannot
// silence later ones; the return that follows serves it. One whose deadline
// lands afterwards costs an early return.
func (d *doorbell) answer() error {
	err := d.file.SetReadDeadline(time.Time{})
	d.rung.Swap(false) // unlike Store, this orders us after every ring it serves
	return err
}

func (d *doorbell) arm(timeout time.Duration) error {
	if !d.innerArmed {
		if err := d.control(unix.EPOLL_CTL_MOD, d.inner, unix.EPOLLIN|unix.EPOLLONESHOT); err != nil {
			return err
		}
		d.innerArmed = true
	}
	if timeout < 0 {
		return nil
	}
	// An earlier alarm will do, since callers recompute and wait again. That
	// saves a system call in each sleep of a server with far-off deadlines.
	alarm := time.Now().Add(timeout)
	if !d.alarm.IsZero() && !d.alarm.After(alarm) {
		return nil
	}
	d.alarm = alarm
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(timeout))}
	return os.NewSyscallError("timerfd_settime", unix.TimerfdSettime(d.timer, 0, &spec, nil))
}

// drain consumes the outer set's events and reports whether to stop waiting.
//
// Unlike epollTake it tells the runtime of its system call, which is what
// rouses the runtime's monitor thread after an idle spell. Without that thread
// nothing is preempted, and Go's poller is not read while processors are busy.
func (d *doorbell) drain(uintptr) bool {
	n, err := unix.EpollWait(d.outer, d.events[:], 0)
	if err != nil {
		if !errors.Is(err, unix.EINTR) {
			d.checkErr = os.NewSyscallError("epoll_wait", err)
		}
		return true
	}
	for _, event := range d.events[:n] {
		if int(event.Fd) == d.inner {
			d.innerArmed = false
		} else {
			d.alarm = time.Time{}
		}
	}
	return n > 0
}

func (d *doorbell) ring() error {
	if d.rung.Swap(true) {
		return nil
	}
	return d.file.SetReadDeadline(time.Unix(1, 0))
}

func (d *doorbell) close() error {
	return errors.Join(d.file.Close(), os.NewSyscallError("close", unix.Close(d.timer)))
}
