//go:build unix

package osshim

import (
	"errors"
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// awaitReady is Select. It parks at g, so closing g ends it; nobody else may be parked there.
func awaitReady(g *gate, watches []Watch) ([]Watch, error) {
	t := core.Current()
	if err := t.BeginIO(); err != nil {
		return nil, err
	}
	if ready, err := probe(watches); len(ready) > 0 || err != nil {
		return ready, err
	}
	s := selection{gate: g}
	defer s.close()
	for _, w := range watches {
		if err := s.add(t, w); err != nil {
			return nil, fmt.Errorf("osshim: watching descriptor %d: %w", w.FD, err)
		}
	}
	for {
		if err := s.arm(); err != nil {
			return nil, err
		}
		if ready, err := probe(watches); len(ready) > 0 || err != nil {
			return ready, err
		}
		if err := g.until("Select", s.takeEvent); err != nil {
			return nil, err
		}
	}
}

// probe returns what is ready now. Events are only hints to call it again.
func probe(watches []Watch) (ready []Watch, err error) {
	set := make([]unix.PollFd, len(watches))
	for i, w := range watches {
		if w.FD > math.MaxInt32 { // what a closed os.File reports; poll would skip it
			return nil, notOpen(w)
		}
		set[i].Fd = int32(w.FD)
		if w.Read {
			set[i].Events |= unix.POLLIN
		}
		if w.Write {
			set[i].Events |= unix.POLLOUT
		}
	}
	_, err = unix.Poll(set, 0)
	for errors.Is(err, unix.EINTR) {
		_, err = unix.Poll(set, 0)
	}
	if err != nil {
		return nil, os.NewSyscallError("poll", err)
	}
	const ended = unix.POLLHUP | unix.POLLERR
	for i, w := range watches {
		events := set[i].Revents
		if events&unix.POLLNVAL != 0 {
			return nil, notOpen(w)
		}
		w.Read = w.Read && events&(unix.POLLIN|ended) != 0
		w.Write = w.Write && events&(unix.POLLOUT|ended) != 0
		if w.Read || w.Write {
			ready = append(ready, w)
		}
	}
	return ready, nil
}

func notOpen(w Watch) error {
	return fmt.Errorf("osshim: descriptor %d is not open, or cannot be polled: %w", w.FD, unix.EBADF)
}

func writable(fd uintptr) bool {
	ready, _ := probe([]Watch{{FD: fd, Write: true}}) // what cannot be polled is not known to be
	return len(ready) > 0
}

// duplicate returns a copy of fd that no child can inherit, even for a moment.
func duplicate(fd uintptr) (int, error) {
	copied, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0)
	return copied, os.NewSyscallError("fcntl", err)
}
