package poll

import (
	"runtime"
	"sync/atomic"
	"syscall"
)

// greenLate lets a greenlet read what arrived before its deadline, however long its hub was
// busy. No socket says when its input arrived, so all that it holds when the deadline is first
// found to have passed counts as in time. Late reads take that, and never wait for more.
type greenLate struct {
	left atomic.Int64 // how much they may still take, or greenUnmeasured

	// Owned by the holder of the read lock.
	trying bool // the latest system call was a late read

	inMessages atomic.Bool // left does not count bytes
}

const (
	// greenUnmeasured is what is left until a deadline that was set in time is found to have passed.
	greenUnmeasured = -1
	// greenSmallestMessage is about the least that a queued message takes of a receive buffer.
	greenSmallestMessage = 256
)

// setDeadline is runtime_pollSetDeadline. A deadline that has passed already allows no late read.
func (l *greenLate) setDeadline(desc uintptr, d int64, mode int) {
	reads := mode != 'w'
	if reads {
		l.left.Store(0)
	}
	runtime_pollSetDeadline(desc, d, mode)
	if reads && d > 0 {
		l.left.Store(greenUnmeasured)
	}
}

// admit reports whether to try a read of sysfd, whose deadline has passed.
func (l *greenLate) admit(sysfd int) bool {
	if l.left.Load() == greenUnmeasured {
		l.left.CompareAndSwap(greenUnmeasured, l.measure(sysfd)+1) // one more, to find the end of a stream
	}
	l.trying = l.spend(1)
	return l.trying
}

// measure returns what sysfd holds. No system counts a socket's messages, so for those it gives
// as many as the receive buffer has room for.
func (l *greenLate) measure(sysfd int) int64 {
	kind, err := syscall.GetsockoptInt(sysfd, syscall.SOL_SOCKET, syscall.SO_TYPE)
	if err != nil || kind == syscall.SOCK_STREAM {
		return int64(greenQueuedBytes(sysfd))
	}
	l.inMessages.Store(true)
	size, _ := syscall.GetsockoptInt(sysfd, syscall.SOL_SOCKET, syscall.SO_RCVBUF)
	return int64(size / greenSmallestMessage)
}

// consumed notes that a read has taken n bytes, of which admit has counted one.
func (l *greenLate) consumed(n int) {
	if n > 1 && !l.inMessages.Load() {
		l.spend(int64(n - 1))
	}
}

// foundEmpty notes that a late read has found nothing, so that no later one is tried.
func (l *greenLate) foundEmpty() {
	l.trying = false
	l.spend(l.left.Load())
}

// spend reports whether anything was left. A new deadline that comes meanwhile prevails.
func (l *greenLate) spend(amount int64) bool {
	left := l.left.Load()
	return left > 0 && l.left.CompareAndSwap(left, max(left-amount, 0))
}

// admitLate is admit for a greenlet's call in the given mode.
func (s *greenSource) admitLate(mode int) bool {
	if mode != 'r' || !runtime.GreenSwitches() || !s.late.admit(s.sysfd) {
		return false
	}
	if s.ours() {
		s.drained = false // the hub may not have polled yet
	}
	return true
}

// ReadMsg, like Read, says how much of a stream it has taken.
func (fd *FD) ReadMsg(p, oob []byte, flags int) (n, oobn, sysflags int, from syscall.Sockaddr, err error) {
	n, oobn, sysflags, from, err = fd.ReadMsgUnpatched(p, oob, flags)
	fd.pd.green.late.consumed(n)
	return n, oobn, sysflags, from, err
}
