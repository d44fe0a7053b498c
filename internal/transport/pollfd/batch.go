//go:build unix

package pollfd

import (
	"bytes"
	"syscall"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/internal/transport/reactor"
)

// request is a system call that a hub may make for its parked greenlet.
//
// The hub wakes the greenlet first, and makes the call only if that ended the
// wait. So either a kill, a deadline or Close came first and the call is not made,
// or the greenlet reports the call's result whatever has come since. It cannot
// run in between, since the hub has the baton.
type request struct {
	data  []byte // The bytes to send, or those that were received.
	n     int32  // How much to receive, or how much was sent.
	errno uint16
	done  bool
}

// readAhead reads for the greenlet that r has just woken. It stays out of the
// greenlet's own buffer, which others may use until this one runs.
func (fd *FD) readAhead(r *reactor.Reactor) {
	s := &fd.sides[Read]
	if s.via != r || s.request.n == 0 {
		return
	}
	room := r.ReadRoom(int(s.request.n))
	if room == nil {
		return
	}
	n, errno := fd.transfer(Read, room)
	switch errno {
	case 0:
		r.Batch().Keep(n)
		s.request = request{data: room[:n], done: true}
	case syscall.EAGAIN: // The greenlet parks again.
	default:
		s.request = request{errno: uint16(errno), done: true}
	}
}

// take gives the result of a read that the hub has made.
func (q *request) take(p []byte) (int, syscall.Errno) {
	n := copy(p, q.data)
	errno := syscall.Errno(q.errno)
	*q = request{}
	return n, errno
}

// joinBatch adds t's Write of p to its hub's batch, if it should wait for that. The
// batch takes a copy, as the greenlets that run meanwhile may share p.
func (fd *FD) joinBatch(t *core.Task, p []byte) bool {
	if !fd.pacer.Batched() || !t.IsGreenlet() {
		return false
	}
	r, err := world.Reactor(t)
	if err != nil || !r.Batch().Worthwhile(t.Hub().Ready()) {
		return false
	}
	data := r.Batch().Copy(p)
	if data == nil {
		return false
	}
	s := &fd.sides[Write]
	s.via = r
	s.request = request{data: data}
	r.Batch().Add((*handler)(fd))
	return true
}

// awaitBatch parks the Write that has joined a batch, and returns what Send made of it. If
// the kernel was not called, the Write must fail with err, or was only woken to look again.
func (fd *FD) awaitBatch(t *core.Task) (outcome request, err error) {
	s := &fd.sides[Write]
	cancelled := s.Park(fd.call(t, writeReason))
	outcome = s.request
	s.via = nil
	s.request = request{}
	if !outcome.done {
		err = s.Check(t, cancelled)
	}
	return outcome, err
}

// Send writes for the greenlet in awaitBatch, if it is still parked. The batch's copy of the
// data ends with the pass, so a greenlet that has more to send is left a copy of its own.
func (h *handler) Send(r *reactor.Reactor) {
	fd := (*FD)(h)
	fd.mu.Lock()
	defer fd.mu.Unlock()
	s := &fd.sides[Write]
	if s.via != r {
		return
	}
	data := s.request.data
	s.request.data = nil
	if s.Claim() {
		n, errno := fd.transfer(Write, data)
		s.request = request{n: int32(n), errno: uint16(errno), done: true}
	}
	if int(s.request.n) < len(data) {
		s.request.data = bytes.Clone(data)
	}
}
