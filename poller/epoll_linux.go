package poller

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// epoll registers each descriptor once, edge-triggered, for everything.
type epoll struct {
	fd        int
	inRuntime *runtimeWait
	inKernel  *kernelWait

	// Owned by wait.
	raw        []unix.EpollEvent
	expectNone bool // the next wait will probably have to sleep
}

func openEpoll() (driver, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	inRuntime, err := openRuntimeWait(fd)
	if err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	inKernel, err := openKernelWait(fd)
	if err != nil {
		_, _ = inRuntime.close(), unix.Close(fd)
		return nil, err
	}
	return &epoll{fd: fd, inRuntime: inRuntime, inKernel: inKernel}, nil
}

func (e *epoll) add(fd int, tok Token) error {
	event := unix.EpollEvent{
		Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLPRI | unix.EPOLLET,
		Fd:     int32(tok), // Fd and Pad are the two halves of the kernel's 64 bits of user data
		Pad:    int32(tok >> 32),
	}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(e.fd, unix.EPOLL_CTL_ADD, fd, &event))
}

func (e *epoll) arm(int, Events) error { return nil }

func (e *epoll) remove(fd int) error {
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(e.fd, unix.EPOLL_CTL_DEL, fd, nil))
}

func (e *epoll) wait(buf []Event, timeout time.Duration) (int, error) {
	// A kernel wait returns at once if there are events, so a loop on trial that is
	// getting them one at a time need not look first.
	if timeout == 0 || !e.expectNone {
		if n, err := e.collect(buf); n > 0 || err != nil || timeout == 0 {
			return n, err
		}
	}
	start := time.Now()
	interrupted, err := e.sleep(timeout)
	if err != nil {
		return 0, err
	}
	n, err := e.collect(buf)
	e.inKernel.record(time.Since(start), interrupted || n == 0)
	e.expectNone = n == 1 && e.inKernel.onTrial()
	return n, err
}

func (e *epoll) sleep(timeout time.Duration) (interrupted bool, err error) {
	if e.inKernel.onTrial() {
		err = e.inKernel.wait(timeout, &e.inRuntime.interrupted)
	} else {
		err = e.inRuntime.wait(timeout)
	}
	if err != nil || !e.inRuntime.interrupted.Load() {
		return false, err
	}
	return true, e.inRuntime.clearInterrupt()
}

func (e *epoll) collect(buf []Event) (int, error) {
	if len(e.raw) < len(buf) {
		e.raw = make([]unix.EpollEvent, len(buf))
	}
	n, err := epollTake(e.fd, e.raw[:len(buf)])
	for i, raw := range e.raw[:n] {
		buf[i] = Event{
			Token:  Token(uint32(raw.Fd)) | Token(uint32(raw.Pad))<<32,
			Events: epollEvents(raw.Events),
		}
	}
	return n, err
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
	return errors.Join(e.inRuntime.interrupt(), e.inKernel.interrupt())
}

func (e *epoll) close() error {
	return errors.Join(e.inRuntime.close(), e.inKernel.close(), os.NewSyscallError("close", unix.Close(e.fd)))
}
