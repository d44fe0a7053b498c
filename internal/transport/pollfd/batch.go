//go:build unix

package pollfd

import (
	"syscall"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/transport/reactor"
)

// writePolicy says when a Write that the kernel can take at once may switch.
type writePolicy uint8

const (
	fairWrites    writePolicy = iota // when its greenlet has made many calls in a row
	batchedWrites                    // also to join a batch
	promptWrites                     // never
)

// request is a system call that a hub may make for its parked greenlet.
//
// The hub wakes the greenlet first, and makes the call only if that ended the
// wait. So either a kill, a deadline or Close came first and the call is not made,
// or the greenlet reports the call's result whatever has come since. It cannot
// run in between, since the hub has the baton.
type request struct {
	data  []byte // to send, or received
	n     int    // how much to receive, or was sent
	errno syscall.Errno
	done  bool
}

// BatchWrites says whether a Write may park until its hub sends a batch. That is
// never the default: nothing can tell whether a writer holds a native lock, which
// the next greenlet would wait for with the baton. Once it is turned off, a Write
// that the kernel can take at once does not switch at all.
func (fd *FD) BatchWrites(on bool) {
	policy := promptWrites
	if on {
		policy = batchedWrites
	}
	fd.writes.Store(uint32(policy))
}

func (fd *FD) writePolicy() writePolicy { return writePolicy(fd.writes.Load()) }

// awaitData is awaitEdge for a Read of size bytes, which the hub may make meanwhile.
func (fd *FD) awaitData(t *core.Task, reason string, size int) error {
	q := &fd.sides[Read].request
	q.n = size
	err := fd.awaitEdge(t, Read, reason)
	q.n = 0
	return err
}

// readAhead reads for the greenlet that r has just woken. It stays out of the
// greenlet's own buffer, which others may use until this one runs.
func (fd *FD) readAhead(r *reactor.Reactor) {
	s := &fd.sides[Read]
	if s.via != r || s.request.n == 0 {
		return
	}
	room := r.ReadRoom(s.request.n)
	if room == nil {
		return
	}
	switch n, errno := fd.transfer(Read, room); errno {
	case 0:
		r.Batch().Keep(n)
		s.request = request{data: room[:n], done: true}
	case syscall.EAGAIN: // the greenlet parks again
	default:
		s.request = request{errno: errno, done: true}
	}
}

// receive is transfer, unless the hub has read already.
func (fd *FD) receive(p []byte) (int, syscall.Errno) {
	s := &fd.sides[Read]
	q := s.request
	if !q.done {
		return fd.transfer(Read, p)
	}
	s.request = request{}
	return copy(p, q.data), q.errno
}

// batchFor returns the reactor whose batch t's Write should join, if any.
func (fd *FD) batchFor(t *core.Task) *reactor.Reactor {
	if fd.writePolicy() != batchedWrites || !t.IsGreenlet() {
		return nil
	}
	r, err := t.Reactor()
	if err != nil || !r.Batch().Worthwhile(t.Hub().Ready()) {
		return nil
	}
	return r
}

// sendInBatch is transfer at the end of r's pass. If it fails with err, nothing was sent.
func (fd *FD) sendInBatch(t *core.Task, reason string, r *reactor.Reactor, p []byte) (n int, errno syscall.Errno, err error) {
	s := &fd.sides[Write]
	s.via, s.request = r, request{data: p}
	r.Batch().Add((*handler)(fd))
	cancelled := s.Park(fd.call(t, reason))
	q := s.request
	s.via, s.request = nil, request{}
	if q.done {
		return q.n, q.errno, nil
	}
	if err := s.Check(t, cancelled); err != nil {
		return 0, 0, err
	}
	n, errno = fd.transfer(Write, p) // it was only woken to look again
	return n, errno, nil
}

// Send writes for the greenlet in sendInBatch, if it is still parked.
func (h *handler) Send(r *reactor.Reactor) {
	fd := (*FD)(h)
	fd.mu.Lock()
	defer fd.mu.Unlock()
	if s := &fd.sides[Write]; s.via == r && s.Claim() {
		n, errno := fd.transfer(Write, s.request.data)
		s.request = request{n: n, errno: errno, done: true}
	}
}
