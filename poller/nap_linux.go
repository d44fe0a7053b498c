package poller

import (
	"errors"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	longestNap = time.Millisecond
	// A trial of napping begins after this many brief sleeps in a row. The
	// number doubles, up to the second, whenever a trial ends within the third.
	fewestSleeps, mostSleeps, goodTrial = 16, 4096, 256
)

// napper sleeps in the kernel, briefly, for a loop that sockets keep waking.
//
// A sleep on the doorbell costs four more system calls, which at one request a
// wake-up is a third of the CPU. But a nap keeps its processor from other
// goroutines, and they may be what the loop is waiting for. So naps are taken
// only while nothing interrupts and they end about as soon as the sleeps did.
type napper struct {
	inner, wake int // the epoll set, and an eventfd that ends a nap
	napping     atomic.Bool

	// Owned by wait.
	needed, sleeps int           // brief sleeps in a row: to begin a trial, and so far
	slept          time.Duration // their total
	credit         time.Duration // how much slower naps may yet be; positive during a trial
	naps           int           // in this trial
}

func openNapper(inner int) (*napper, error) {
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	return &napper{inner: inner, wake: wake, needed: fewestSleeps}, nil
}

func (n *napper) onTrial() bool { return n.credit > 0 }

// record notes how long a sleep or nap took, and whether anything but I/O ended it.
func (n *napper) record(took time.Duration, interrupted bool) {
	switch {
	case n.onTrial():
		n.naps++
		allowed := n.slept / time.Duration(n.sleeps) * 3 / 2
		n.credit = min(n.credit+allowed-took, longestNap)
		if interrupted || took >= longestNap || n.credit <= 0 {
			n.endTrial()
		}
	case interrupted || took >= longestNap:
		n.sleeps, n.slept = 0, 0
	default:
		n.sleeps, n.slept = n.sleeps+1, n.slept+took
		if n.sleeps >= n.needed {
			n.credit = longestNap
		}
	}
}

func (n *napper) endTrial() {
	n.needed = min(2*n.needed, mostSleeps)
	if n.naps >= goodTrial {
		n.needed = fewestSleeps
	}
	n.sleeps, n.slept, n.credit, n.naps = 0, 0, 0, 0
}

// nap waits for the set to have events, unless rung is set. It sets napping and
// then reads rung; an interrupt does the reverse, so one sees the other.
func (n *napper) nap(timeout time.Duration, rung *atomic.Bool) error {
	n.napping.Swap(true) // under QEMU, the Load could overtake a Store
	defer n.napping.Store(false)
	if rung.Load() {
		return nil
	}
	if timeout < 0 || timeout > longestNap {
		timeout = longestNap
	}
	limit := unix.NsecToTimespec(int64(timeout))
	set := [2]unix.PollFd{{Fd: int32(n.inner), Events: unix.POLLIN}, {Fd: int32(n.wake), Events: unix.POLLIN}}
	if _, err := unix.Ppoll(set[:], &limit, nil); err != nil && !errors.Is(err, unix.EINTR) {
		return os.NewSyscallError("ppoll", err)
	}
	if set[1].Revents == 0 {
		return nil
	}
	var count [8]byte
	_, err := unix.Read(n.wake, count[:])
	return os.NewSyscallError("read", err)
}

// interrupt ends a nap under way. The caller has set rung.
func (n *napper) interrupt() error {
	if !n.napping.Load() {
		return nil
	}
	_, err := unix.Write(n.wake, []byte{1, 0, 0, 0, 0, 0, 0, 1}) // not zero in either byte order
	if errors.Is(err, unix.EAGAIN) {
		return nil
	}
	return os.NewSyscallError("write", err)
}

func (n *napper) close() error { return os.NewSyscallError("close", unix.Close(n.wake)) }
