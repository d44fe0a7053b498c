//go:build unix

package pollfd

import (
	"errors"
	"io"
	"net"
	"syscall"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// maxTransfer caps one system call: macOS and FreeBSD refuse 2 GiB.
const maxTransfer = 1 << 30

// Read waits for data and reads up to len(p) bytes. It returns 0, nil at end
// of file. An empty p returns at once, whatever the deadline. A Read that
// fails through Close, the deadline or cancellation has consumed nothing, and
// neither has one that returns [core.ErrDozing].
func (fd *FD) Read(p []byte) (int, error) {
	t := core.Current()
	if len(p) == 0 {
		return 0, fd.readNothing(t)
	}
	if err := fd.enter(t, Read, readReason); err != nil {
		return 0, err
	}
	// The first attempt is skipped if it could only find nothing. This is awaitEdge spelled out.
	untried := fd.knownEmpty(t)
	mustWait := untried
	for {
		var failure error
		if mustWait {
			var must bool
			must, failure = fd.mustPark(t, Read)
			if must {
				fd.sides[Read].request.n = int32(min(len(p), maxTransfer))
				w, deadline := fd.beginPark(t, Read)
				failure = fd.endPark(t, Read, w.Park(readReason, core.Outside, deadline))
			}
		}
		n, err := fd.receive(t, p, failure, untried)
		if err != errNotReady { //nolint:errorlint // it is never wrapped
			return n, err
		}
		mustWait = true
		untried = false
	}
}

// receive is one attempt of a Read. Unless it returns errNotReady, it ends the Read and gives up the
// turn. failure is what cut the wait short, and untried says that no system call came before the wait.
func (fd *FD) receive(t *core.Task, p []byte, failure error, untried bool) (n int, err error) {
	if failure == core.ErrDozing { //nolint:errorlint // it is never wrapped
		return 0, fd.doze(t)
	}
	err = failure
	lastRead := failure != nil && untried && !fd.cutShort[Read] && deservesLastRead(failure)
	if failure == nil || lastRead {
		n, err = fd.fill(t, p[:min(len(p), maxTransfer)], failure)
	}
	if err != errNotReady { //nolint:errorlint // it is never wrapped
		fd.leave(Read)
		fd.pacer.EndRead(t, p[:n])
	}
	return n, err
}

// fill reads, unless the hub has done so already. overdue is the failure that a last read would
// otherwise end with, and nil for any other read.
func (fd *FD) fill(t *core.Task, p []byte, overdue error) (n int, err error) {
	s := &fd.sides[Read]
	var errno syscall.Errno
	if s.request.done {
		n, errno = s.request.take(p)
	} else {
		n, errno = fd.transfer(Read, p)
	}
	short := 0 < n && n < len(p)
	fd.shortcut.drained = errno == 0 && short
	if errno == syscall.EAGAIN {
		return 0, fd.notReady(t, Read, overdue)
	}
	if overdue != nil && errors.Is(overdue, fault.ErrTimeout) {
		wait.Retract(t)
	}
	if errno != 0 {
		return 0, errno
	}
	s.Consumed(n)
	return n, nil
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
func (fd *FD) Write(p []byte) (sent int, err error) {
	t := core.Current()
	err = fd.enter(t, Write, writeReason)
	if err == nil {
		sent, err = fd.writeAll(t, p)
		fd.leave(Write)
	}
	if err != nil {
		fd.tellReaderFirst(t, err)
	}
	fd.pacer.EndWrite(t)
	return sent, err
}

const (
	readReason  = "read"
	writeReason = "write"
)

// writeAll is Write for the holder of the turn.
func (fd *FD) writeAll(t *core.Task, p []byte) (sent int, err error) {
	var batched request
	if fd.joinBatch(t, p) {
		batched, err = fd.awaitBatch(t)
		if batched.data != nil {
			p = batched.data
		}
	}
	for err == nil {
		n := int(batched.n)
		errno := syscall.Errno(batched.errno)
		if !batched.done {
			n, errno = fd.transfer(Write, p[sent:][:min(len(p)-sent, maxTransfer)])
		}
		batched.done = false
		switch {
		case errno == syscall.EAGAIN:
			err = fd.awaitEdge(t, Write, writeReason)
		case errno != 0:
			err = errno
		case sent+n == len(p):
			return len(p), nil
		case n == 0:
			err = io.ErrShortWrite
		default:
			sent += n
			err = fd.pause(t)
		}
	}
	return sent, err
}

// tellReaderFirst lets the reader run if a Write has found fd broken or closed. In a patched
// build, a library may leave reconnecting to its reader, and until then retry without a pause.
func (fd *FD) tellReaderFirst(t *core.Task, err error) {
	if native.Patch == nil || fd.pacer.Prompt() {
		return
	}
	_, broken := errors.AsType[syscall.Errno](err)
	if broken || errors.Is(err, net.ErrClosed) {
		fd.mu.Lock()
		fd.notify(Read)
		fd.mu.Unlock()
		t.GiveWay()
	}
}

// pause comes between the system calls of one long Write. Without it a peer
// that keeps up would hold off the hub, the deadline and a kill.
func (fd *FD) pause(t *core.Task) error {
	fd.mu.Unlock()
	fd.pacer.EndWrite(t)
	cancelled := fd.pacer.BeginWrite(t)
	fd.mu.Lock()
	return fd.sides[Write].Check(t, cancelled)
}

// transfer makes one read or write, releasing mu meanwhile.
func (fd *FD) transfer(dir Direction, p []byte) (n int, errno syscall.Errno) {
	mayBlock := fd.shortcut.exposed
	tcp := fd.shortcut.allowed
	fd.edge[dir] = false
	fd.keepNonblocking()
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
