//go:build unix && !linux

package load

import (
	"os"

	"golang.org/x/sys/unix"
)

// A watcher is a poll set, so a wait costs time in proportion to the connections.
type watcher struct {
	set   []unix.PollFd
	ready []int
}

func (w *watcher) watch(fds []int) error {
	for _, fd := range fds {
		w.set = append(w.set, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	return nil
}

func (w *watcher) add(i, fd int) error {
	w.set[i].Fd = int32(fd)
	return nil
}

func (w *watcher) poll(milliseconds int) ([]int, error) {
	if _, err := unix.Poll(w.set, milliseconds); err != nil {
		return nil, os.NewSyscallError("poll", err)
	}
	w.ready = w.ready[:0]
	for i, entry := range w.set {
		if entry.Revents != 0 {
			w.ready = append(w.ready, i)
		}
	}
	return w.ready, nil
}

func (w *watcher) unwatch() {}

func (s *sockets) read(i int, buf []byte) (int, error) {
	n, err := unix.Read(s.fds[i], buf)
	return n, os.NewSyscallError("read", err)
}

func (s *sockets) write(i int, data []byte) error {
	for len(data) > 0 {
		n, err := unix.Write(s.fds[i], data)
		if err != nil {
			return os.NewSyscallError("write", err)
		}
		data = data[n:]
	}
	return nil
}
