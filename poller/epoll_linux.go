package poller

import (
	"encoding/binary"
	"errors"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ownToken marks the events of an epoll's own descriptors, which only end a sleep.
const ownToken Token = 1<<63 | 1<<31

// epoll registers each descriptor once, edge-triggered, for everything. It sleeps in
// Go's poller, or in a plain epoll_wait while its trial finds that cheaper.
type epoll struct {
	fd        int
	timer     int // A timerfd, which unlike epoll's own timeout is finer than a millisecond.
	wake      int // An eventfd that ends a kernel wait.
	inKernel  atomic.Bool
	inRuntime *runtimeWait

	// The caller of wait owns these.
	raw        []unix.EpollEvent
	trial      trial
	opened     time.Time
	alarm      time.Duration // When timer fires, counted from opened. It is zero once timer has fired.
	expectNone bool          // The next wait will probably have to sleep.
}

func openEpoll() (driver, error) {
	e := &epoll{fd: -1, timer: -1, wake: -1, trial: trial{needed: fewestSleeps}, opened: time.Now()}
	if err := e.open(); err != nil {
		_ = e.close()
		return nil, err
	}
	return e, nil
}

func (e *epoll) open() (err error) {
	e.fd, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	e.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return os.NewSyscallError("timerfd_create", err)
	}
	e.wake, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return os.NewSyscallError("eventfd", err)
	}
	// Each firing and each write is an edge, so neither is ever read.
	if err := errors.Join(e.watch(e.timer, ownToken, unix.EPOLLIN), e.watch(e.wake, ownToken, unix.EPOLLIN)); err != nil {
		return err
	}
	e.inRuntime, err = openRuntimeWait(e.fd)
	return err
}

func (e *epoll) add(fd int, tok Token) error {
	if tok == ownToken {
		return errOwnToken
	}
	return e.watch(fd, tok, unix.EPOLLIN|unix.EPOLLOUT|unix.EPOLLRDHUP|unix.EPOLLPRI)
}

var errOwnToken = errors.New("poller: epoll keeps the token 1<<63 | 1<<31 for itself; choose another")

func (e *epoll) watch(fd int, tok Token, bits uint32) error {
	event := unix.EpollEvent{
		Events: bits | unix.EPOLLET,
		Fd:     int32(tok), // Fd and Pad are the two halves of the kernel's 64 bits of user data.
		Pad:    int32(tok >> 32),
	}
	// unix.EpollCtl makes the same call, but its frame would double the stack of a greenlet's first Read.
	_, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_CTL, uintptr(e.fd), unix.EPOLL_CTL_ADD, uintptr(fd), uintptr(unsafe.Pointer(&event)), 0, 0)
	if errno != 0 {
		return os.NewSyscallError("epoll_ctl", errno)
	}
	return nil
}

func (e *epoll) arm(int, Events) error { return nil }

func (e *epoll) remove(fd int) error {
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(e.fd, unix.EPOLL_CTL_DEL, fd, nil))
}

func (e *epoll) wait(buf []Event, timeout time.Duration) (n int, err error) {
	if len(e.raw) < len(buf) {
		e.raw = make([]unix.EpollEvent, len(buf))
	}
	// A kernel wait returns at once if there are events, so a loop that is
	// getting them one at a time need not look first.
	if timeout == 0 || !e.expectNone {
		n, err := e.collect(buf)
		mustSleep := n == 0 && err == nil && timeout != 0
		if !mustSleep {
			return n, err
		}
	}
	start := time.Since(e.opened)
	if e.trial.inKernel() {
		n, err = e.waitInKernel(buf, start, timeout)
	} else {
		n, err = e.waitInRuntime(buf, start, timeout)
	}
	interrupted := e.inRuntime.interrupted.Load()
	if interrupted && err == nil {
		err = e.inRuntime.clearInterrupt()
	}
	e.trial.record(time.Since(e.opened)-start, n, interrupted)
	e.expectNone = n == 1 && e.trial.inKernel()
	return n, err
}

func (e *epoll) waitInRuntime(buf []Event, now, timeout time.Duration) (int, error) {
	if err := e.setAlarm(now, timeout); err != nil {
		return 0, err
	}
	if err := e.inRuntime.wait(); err != nil {
		return 0, err
	}
	return e.collect(buf)
}

// waitInKernel sets inKernel and then reads interrupted; an interrupt does the reverse,
// so one sees the other.
func (e *epoll) waitInKernel(buf []Event, now, timeout time.Duration) (int, error) {
	if timeout < 0 || timeout > longestKernelWait {
		timeout = longestKernelWait
	}
	if err := e.setAlarm(now, timeout); err != nil {
		return 0, err
	}
	e.inKernel.Swap(true) // Under QEMU, the Load below could overtake a plain Store.
	defer e.inKernel.Store(false)
	if e.inRuntime.interrupted.Load() {
		return e.collect(buf)
	}
	n, err := unix.EpollWait(e.fd, e.raw[:len(buf)], -1)
	if err != nil && !errors.Is(err, unix.EINTR) {
		return 0, os.NewSyscallError("epoll_wait", err)
	}
	return e.translate(buf, max(n, 0)), nil
}

// setAlarm has the timer fire within timeout. An earlier alarm will do, since callers
// recompute and wait again, so most sleeps of a busy server program no timer.
func (e *epoll) setAlarm(now, timeout time.Duration) error {
	alarmInTime := e.alarm != 0 && e.alarm <= now+timeout
	if timeout < 0 || alarmInTime {
		return nil
	}
	e.alarm = now + timeout
	spec := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(timeout))}
	return os.NewSyscallError("timerfd_settime", unix.TimerfdSettime(e.timer, 0, &spec, nil))
}

func (e *epoll) collect(buf []Event) (int, error) {
	for {
		taken, err := epollTake(e.fd, e.raw[:len(buf)])
		n := e.translate(buf, taken)
		onlyOurOwn := n == 0 && taken == len(buf) // They may have crowded the caller's events out.
		if !onlyOurOwn {
			return n, err
		}
	}
}

// translate copies the first count events of raw into buf, except our own, and returns how many it copied.
func (e *epoll) translate(buf []Event, count int) (n int) {
	for _, raw := range e.raw[:count] {
		tok := Token(uint32(raw.Fd)) | Token(uint32(raw.Pad))<<32
		if tok == ownToken {
			e.alarm = 0
			continue
		}
		buf[n] = Event{Token: tok, Events: epollEvents(raw.Events)}
		n++
	}
	return n
}

// epollTake returns the events that are already there. It cannot block, so it
// spares the scheduler the bookkeeping of a blocking system call.
func epollTake(fd int, events []unix.EpollEvent) (int, error) {
	for {
		n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT,
			uintptr(fd), uintptr(unsafe.Pointer(&events[0])), uintptr(len(events)), 0, 0, 0)
		if errno == 0 {
			return int(n), nil
		}
		if errno != unix.EINTR {
			return 0, os.NewSyscallError("epoll_pwait", errno)
		}
	}
}

func epollEvents(bits uint32) Events {
	var events Events
	if bits&unix.EPOLLIN != 0 {
		events |= Readable
	}
	if bits&unix.EPOLLOUT != 0 {
		events |= Writable
	}
	if bits&unix.EPOLLPRI != 0 {
		events |= Urgent | Readable
	}
	if bits&unix.EPOLLRDHUP != 0 {
		events |= Hangup | Readable
	}
	// These two can come alone: a closed empty pipe, a refused datagram.
	if bits&unix.EPOLLHUP != 0 {
		events |= Hangup | Readable | Writable
	}
	if bits&unix.EPOLLERR != 0 {
		events |= Failed | Readable | Writable
	}
	return events
}

func (e *epoll) interrupt() error {
	if err := e.inRuntime.interrupt(); err != nil {
		return err
	}
	if !e.inKernel.Load() {
		return nil
	}
	var one [8]byte
	binary.NativeEndian.PutUint64(one[:], 1)
	_, err := unix.Write(e.wake, one[:])
	return os.NewSyscallError("write", err)
}

func (e *epoll) close() (err error) {
	if e.inRuntime != nil {
		err = e.inRuntime.file.Close()
	}
	for _, fd := range [...]int{e.wake, e.timer, e.fd} {
		if fd >= 0 {
			err = errors.Join(err, os.NewSyscallError("close", unix.Close(fd)))
		}
	}
	return err
}
