package load

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/bench/internal/rawsys"
)

// A watcher is an epoll set. It is not greenhub's poller, so that tuning the
// library cannot change the load. It is edge-triggered, which spares the kernel
// a second look at each socket, so a read must have room for all that has come.
type watcher struct {
	epoll  int
	events []unix.EpollEvent // nil until epoll is open
	ready  []int
}

func (w *watcher) watch(fds []int) (err error) {
	w.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("epoll_create1", err)
	}
	w.events = make([]unix.EpollEvent, len(fds))
	for i, fd := range fds {
		if err := w.add(i, fd); err != nil {
			return err
		}
	}
	return nil
}

// add watches fd as socket i, whose earlier descriptor must have been closed.
func (w *watcher) add(i, fd int) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(i)}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(w.epoll, unix.EPOLL_CTL_ADD, fd, &event))
}

func (w *watcher) poll(milliseconds int) ([]int, error) {
	n, err := unix.EpollWait(w.epoll, w.events, milliseconds)
	if err != nil {
		return nil, os.NewSyscallError("epoll_wait", err)
	}
	if n == 0 && milliseconds == 0 {
		// The caller is spinning. An unpinned server may have a thread queued on
		// this core, which would otherwise wait out a whole time slice.
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // cannot fail
	}
	w.ready = w.ready[:0]
	for _, event := range w.events[:n] {
		w.ready = append(w.ready, int(event.Fd))
	}
	return w.ready, nil
}

func (s *sockets) read(i int, buf []byte) (int, error) {
	n, err := rawsys.Recv(s.fds[i], buf)
	return n, os.NewSyscallError("recvfrom", err)
}

func (s *sockets) write(i int, data []byte) error {
	return os.NewSyscallError("sendto", rawsys.Send(s.fds[i], data))
}

func (w *watcher) unwatch() {
	if w.events != nil {
		unix.Close(w.epoll)
	}
}
