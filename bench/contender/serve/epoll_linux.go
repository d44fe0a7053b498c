package main

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// The bare loop shows the limit: one read and one write a request, and no
// tasks. It is no real server, as a client that stopped reading would stall it.
func init() { servers["bare-epoll"] = serveEpoll }

func serveEpoll() error {
	listener, err := announce(net.Listen)
	if err != nil {
		return err
	}
	file, err := listener.(*net.TCPListener).File()
	listener.Close() // the copy goes on listening
	if err != nil {
		return err
	}
	defer file.Close()
	listening := int(file.Fd())

	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	defer unix.Close(epoll)
	if err := watch(epoll, listening); err != nil {
		return err
	}

	events, buf := make([]unix.EpollEvent, 256), make([]byte, 64<<10)
	for {
		n, err := unix.EpollWait(epoll, events, -1)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return os.NewSyscallError("epoll_wait", err)
		}
		for _, event := range events[:n] {
			if fd := int(event.Fd); fd == listening {
				if err := accept(epoll, listening); err != nil {
					return err
				}
			} else if !echoOnce(fd, buf) {
				unix.Close(fd)
			}
		}
	}
}

func watch(epoll, fd int) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(fd)}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &event))
}

// accept leaves the socket blocking: it is read only when it has data.
func accept(epoll, listening int) error {
	fd, _, err := unix.Accept4(listening, unix.SOCK_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("accept4", err)
	}
	if err := unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1); err != nil {
		return os.NewSyscallError("setsockopt", err)
	}
	return watch(epoll, fd)
}

// echoOnce reports whether the connection is still good.
func echoOnce(fd int, buf []byte) bool {
	n, err := unix.Read(fd, buf)
	if err != nil || n == 0 {
		return false
	}
	for rest := buf[:n]; len(rest) > 0; rest = rest[n:] {
		if n, err = unix.Write(fd, rest); err != nil {
			return false
		}
	}
	return true
}
