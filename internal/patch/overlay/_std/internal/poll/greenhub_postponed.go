package poll

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// greenPostponed is a Read that could only wait, and so has not been started. Whatever would
// have ended that wait starts it: an event, Close, a read deadline or a move to Go's poller.
type greenPostponed struct {
	pending atomic.Bool

	// Written before pending is set, and then owned by whoever clears it.
	hub  unsafe.Pointer
	read runtime.GreenJob
}

// GreenPostponeRead stands in for a go statement whose job begins with a Read of fd, and reports
// whether it could. The caller must clear the read deadline, and postpone one job at a time.
func (fd *FD) GreenPostponeRead(read runtime.GreenJob) bool {
	s := &fd.pd.green
	wouldWait := s.tcp && s.ours() && !s.mustTry.Load() && s.drained
	if !wouldWait || runtime.GreenHubOnVirtualClock() { // that clock would not wait for a late start
		return false
	}
	s.postponed.hub = runtime.GreenPoller()
	s.postponed.read = read
	s.postponed.pending.Store(true)
	if fd.closing() || !s.ours() { // another thread has just been here, and found nothing to start
		s.postponed.start()
	}
	return true
}

// GreenWithdrawRead reports whether a job was still postponed. If so, it will never run.
func (fd *FD) GreenWithdrawRead() bool { return fd.pd.green.postponed.take() != nil }

// GreenReadPostponed reports whether a job is postponed.
func (fd *FD) GreenReadPostponed() bool { return fd.pd.green.postponed.pending.Load() }

// take returns the job to one caller, and nil to the others.
func (p *greenPostponed) take() runtime.GreenJob {
	if !p.pending.Load() || !p.pending.CompareAndSwap(true, false) {
		return nil
	}
	read := p.read
	p.read = nil
	return read
}

// start makes the job, if there is one, a greenlet of the hub that postponed it.
func (p *greenPostponed) start() {
	read := p.take()
	switch {
	case read == nil:
	case runtime.GreenHub() == p.hub:
		go read.Run()
	default:
		runtime.GreenStart(p.hub, read)
	}
}
