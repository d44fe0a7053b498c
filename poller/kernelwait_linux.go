package poller

import (
	"errors"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	longestKernelWait = time.Millisecond
	// A trial of kernel waits begins after this many brief sleeps in a row. The
	// number doubles, up to the second, whenever a trial ends within the third.
	fewestSleeps, mostSleeps, goodTrial = 16, 4096, 256
)

// kernelWait sleeps in the kernel, briefly, for a loop that sockets keep waking.
//
// A sleep in a runtimeWait costs four more system calls, which at one request a
// wake-up is a third of the CPU. But a kernel wait keeps its processor from other
// goroutines, and they may be what the loop is waiting for. So kernel waits are taken
// only while nothing interrupts and they end about as soon as the sleeps did.
type kernelWait struct {
	inner, wake int // the epoll set, and an eventfd that ends a kernel wait
	waiting     atomic.Bool

	// Owned by wait.
	needed, sleeps int           // brief sleeps in a row: to begin a trial, and so far
	slept          time.Duration // their total
	credit         time.Duration // how much slower kernel waits may yet be; positive during a trial
	waits          int           // in this trial
}

func openKernelWait(inner int) (*kernelWait, error) {
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	return &kernelWait{inner: inner, wake: wake, needed: fewestSleeps}, nil
}

func (k *kernelWait) onTrial() bool { return k.credit > 0 }

// record notes how long a sleep or kernel wait took, and whether anything but I/O ended it.
func (k *kernelWait) record(took time.Duration, interrupted bool) {
	switch {
	case k.onTrial():
		k.waits++
		allowed := k.slept / time.Duration(k.sleeps) * 3 / 2
		k.credit = min(k.credit+allowed-took, longestKernelWait)
		if interrupted || took >= longestKernelWait || k.credit <= 0 {
			k.endTrial()
		}
	case interrupted || took >= longestKernelWait:
		k.sleeps, k.slept = 0, 0
	default:
		k.sleeps, k.slept = k.sleeps+1, k.slept+took
		if k.sleeps >= k.needed {
			k.credit = longestKernelWait
		}
	}
}

func (k *kernelWait) endTrial() {
	k.needed = min(2*k.needed, mostSleeps)
	if k.waits >= goodTrial {
		k.needed = fewestSleeps
	}
	k.sleeps, k.slept, k.credit, k.waits = 0, 0, 0, 0
}

// wait waits for the set to have events, unless interrupted is set. It sets waiting and
// then reads interrupted; an interrupt does the reverse, so one sees the other.
func (k *kernelWait) wait(timeout time.Duration, interrupted *atomic.Bool) error {
	k.waiting.Swap(true) // under QEMU, the Load could overtake a Store
	defer k.waiting.Store(false)
	if interrupted.Load() {
		return nil
	}
	if timeout < 0 || timeout > longestKernelWait {
		timeout = longestKernelWait
	}
	limit := unix.NsecToTimespec(int64(timeout))
	set := [2]unix.PollFd{{Fd: int32(k.inner), Events: unix.POLLIN}, {Fd: int32(k.wake), Events: unix.POLLIN}}
	if _, err := unix.Ppoll(set[:], &limit, nil); err != nil && !errors.Is(err, unix.EINTR) {
		return os.NewSyscallError("ppoll", err)
	}
	if set[1].Revents == 0 {
		return nil
	}
	var count [8]byte
	_, err := unix.Read(k.wake, count[:])
	return os.NewSyscallError("read", err)
}

// interrupt ends a kernel wait under way. The caller has set interrupted.
func (k *kernelWait) interrupt() error {
	if !k.waiting.Load() {
		return nil
	}
	_, err := unix.Write(k.wake, []byte{1, 0, 0, 0, 0, 0, 0, 1}) // not zero in either byte order
	if errors.Is(err, unix.EAGAIN) {
		return nil
	}
	return os.NewSyscallError("write", err)
}

func (k *kernelWait) close() error { return os.NewSyscallError("close", unix.Close(k.wake)) }
