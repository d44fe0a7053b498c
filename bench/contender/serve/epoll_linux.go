package main

import (
	"errors"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/bench/internal/rawsys"
)

// The bare loop shows the limit: one recvfrom and one sendto a request, with no
// tasks and no scheduler. It is no real server, as a client that stopped reading
// would stall it.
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
	if err := watch(epoll, listening, unix.EPOLLIN); err != nil {
		return err
	}

	events := make([]unix.EpollEvent, 256)
	buf := make([]byte, 64<<10)
	for {
		n, err := rawsys.EpollWait(epoll, events, 5)
		if n == 0 && err == nil { // between rounds, let the runtime sleep too
			n, err = unix.EpollWait(epoll, events, -1)
		}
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
			} else if !echoAll(fd, buf, event.Events != unix.EPOLLIN) {
				unix.Close(fd)
			}
		}
	}
}

func watch(epoll, fd int, events uint32) error {
	event := unix.EpollEvent{Events: events, Fd: int32(fd)}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &event))
}

// accept leaves the socket blocking, for a reply that does not fit at once.
func accept(epoll, listening int) error {
	fd, _, err := unix.Accept4(listening, unix.SOCK_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("accept4", err)
	}
	if err := unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1); err != nil {
		return os.NewSyscallError("setsockopt", err)
	}
	return watch(epoll, fd, unix.EPOLLIN|unix.EPOLLRDHUP|unix.EPOLLET)
}

// echoAll reports whether the connection is still good. A short read has emptied
// the socket, unless it is ending: no further edge would announce the end.
func echoAll(fd int, buf []byte, ending bool) bool {
	for {
		n, err := rawsys.Recv(fd, buf)
		if n == 0 {
			return errors.Is(err, unix.EAGAIN)
		}
		if rawsys.Send(fd, buf[:n]) != nil {
			return false
		}
		if n < len(buf) && !ending {
			return true
		}
	}
}
