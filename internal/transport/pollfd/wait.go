//go:build unix

package pollfd

import (
	"cmp"
	"errors"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/poller"
)

// WaitReady waits until a call in direction dir would not have to, and
// consumes nothing. It takes dir's turn, and fails as Do does.
func (fd *FD) WaitReady(dir Direction) error {
	t := core.Current()
	err := fd.enter(t, dir, waitReasons[dir])
	if err != nil {
		return err
	}
	err = fd.poll(t, dir)
	for err == errNotReady { //nolint:errorlint // it is never wrapped
		var must bool
		must, err = fd.mustPark(t, dir)
		if must {
			w, deadline := fd.beginPark(t, dir)
			err = fd.endPark(t, dir, w.Park(waitReasons[dir], core.Outside, deadline))
		}
		if err == nil {
			err = fd.poll(t, dir)
		}
	}
	fd.leave(dir)
	return err
}

var (
	waitReasons = [2]string{Read: "wait until readable", Write: "wait until writable"}
	pollEvents  = [2]int16{Read: unix.POLLIN, Write: unix.POLLOUT}
)

// poll returns errNotReady if a call in direction dir would have to wait.
func (fd *FD) poll(t *core.Task, dir Direction) error {
	fd.edge[dir] = false
	if dir == Read {
		fd.shortcut.drained = false // Clearing edge would otherwise hide data from Read.
	}
	err := probe(fd.sysfd, pollEvents[dir])
	if errors.Is(err, syscall.EAGAIN) {
		return fd.notReady(t, dir, nil)
	}
	return err
}

// WaitHangup waits until the peer has stopped sending or an error is pending,
// and consumes nothing. It takes no turn, so any number of callers can wait
// beside a reader. Close, the read deadline and cancellation end the wait.
//
// Outside Linux and FreeBSD the poll back end sees a full close but not a half close.
func (fd *FD) WaitHangup() error {
	t := core.Current()
	cancelled := t.BeginIO()
	fd.mu.Lock()
	defer fd.mu.Unlock()
	var failure error
	err := fd.sides[Read].Watch(fd.call(t, "wait for hang-up"), cancelled, func() bool {
		if fd.hungUp {
			return true
		}
		// mu stays held, so no event can slip in between the probe and the park.
		failure = probe(fd.sysfd, pollPeerClosed)
		if !errors.Is(failure, syscall.EAGAIN) {
			return true
		}
		_, failure = fd.watch(t, poller.Hangup)
		return failure != nil
	})
	return cmp.Or(err, failure)
}

// probe returns EAGAIN unless one of events, a hang-up or an error holds now.
// Edges cannot tell: they say nothing of what an earlier call left behind.
func probe(sysfd int, events int16) error {
	set := [1]unix.PollFd{{Fd: int32(sysfd), Events: events}}
	for {
		n, err := unix.Poll(set[:], 0)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err == nil && n == 0 {
			return syscall.EAGAIN
		}
		return err
	}
}
