//go:build unix

package pollfd

import (
	"errors"
	"io"
	"syscall"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/fault"
)

// maxTransfer caps one system call: macOS and FreeBSD refuse 2 GiB.
const maxTransfer = 1 << 30

// Read waits for data and reads up to len(p) bytes. It returns 0, nil at end
// of file. An empty p returns at once, whatever the deadline. A Read that
// fails through Close, the deadline or cancellation has consumed nothing.
func (fd *FD) Read(p []byte) (int, error) {
	const reason = "read"
	t := core.Current()
	if len(p) == 0 {
		return 0, fd.readNothing(t)
	}
	if err := fd.enter(t, Read, reason); err != nil {
		return 0, err
	}
	defer fd.leave(Read)

	p = p[:min(len(p), maxTransfer)]
	var overdue error
	if fd.knownEmpty(t) {
		if overdue = fd.awaitData(t, reason, len(p)); overdue != nil && !deservesLastRead(overdue) {
			return 0, overdue
		}
	}
	for {
		n, errno := fd.receive(p)
		fd.shortcut.drained = errno == 0 && 0 < n && n < len(p)
		if errno != syscall.EAGAIN && errors.Is(overdue, fault.ErrTimeout) {
			t.Retract()
		}
		switch {
		case errno == 0:
			return n, nil
		case errno != syscall.EAGAIN:
			return 0, errno
		case overdue != nil:
			return 0, fd.sides[Read].Check(t, overdue)
		}
		if err := fd.awaitData(t, reason, len(p)); err != nil {
			return 0, err
		}
	}
}

func (fd *FD) readNothing(t *core.Task) error {
	cancelled := t.BeginIO()
	fd.mu.Lock()
	defer fd.mu.Unlock()
	return fd.sides[Read].CheckUntimed(cancelled)
}

// Write sends all of p, with no other Write in between. If Close, the deadline
// or cancellation cuts it short, it returns the count sent with the error. An
// empty p makes one system call, which sends an empty datagram.
func (fd *FD) Write(p []byte) (int, error) {
	const reason = "write"
	t := core.Current()
	if err := fd.enter(t, Write, reason); err != nil {
		return 0, err
	}
	defer fd.leave(Write)

	for sent, batch := 0, fd.batchFor(t); ; batch = nil {
		var (
			n     int
			errno syscall.Errno
			err   error
		)
		rest := p[sent:]
		if piece := rest[:min(len(rest), maxTransfer)]; batch != nil {
			n, errno, err = fd.sendInBatch(t, reason, batch, piece)
		} else {
			n, errno = fd.transfer(Write, piece)
		}
		switch {
		case err != nil:
		case errno == syscall.EAGAIN:
			err = fd.awaitEdge(t, Write, reason)
		case errno != 0:
			err = errno
		case n == len(rest):
			return len(p), nil
		case n == 0:
			err = io.ErrShortWrite
		default:
			sent += n
			err = fd.pause(t, Write)
		}
		if err != nil {
			return sent, err
		}
	}
}

// pause comes between the system calls of one long call. Without it a peer
// that keeps up would hold off the hub, the deadline and a kill.
func (fd *FD) pause(t *core.Task, dir Direction) error {
	fd.mu.Unlock()
	cancelled := t.BeginIO()
	fd.mu.Lock()
	return fd.sides[dir].Check(t, cancelled)
}

// transfer makes one read or write, releasing mu meanwhile.
func (fd *FD) transfer(dir Direction, p []byte) (n int, errno syscall.Errno) {
	mayBlock, tcp := fd.shortcut.exposed, fd.shortcut.allowed
	fd.sides[dir].edge = false
	fd.beginCall()
	for errno = syscall.EINTR; errno == syscall.EINTR; {
		if mayBlock {
			n, errno = ordinaryTransfer(dir, fd.sysfd, p)
		} else {
			n, errno = quickTransfer(dir, fd.sysfd, p, tcp)
		}
	}
	fd.endCall()
	return n, errno
}

func ordinaryTransfer(dir Direction, sysfd int, p []byte) (n int, errno syscall.Errno) {
	var err error
	if dir == Read {
		n, err = syscall.Read(sysfd, p)
	} else {
		n, err = syscall.Write(sysfd, p)
	}
	errno, _ = err.(syscall.Errno) //nolint:errorlint // package syscall returns nothing else
	return n, errno
}
