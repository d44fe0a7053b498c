package runtime

import "internal/runtime/atomic"

// greenHub is the runtime's side of a hub.
type greenHub struct {
	loop *greenMark // parked whenever a greenlet has the baton
	host greenHost

	clock *GreenClock // nil unless it has a virtual one
	pools any         // net/http's; owned by the baton's holder

	greenHubSimulation

	// Greenlets whose waits have ended, oldest first, are those of local and then
	// those of remote. The baton's holder owns these.
	local    gQueue
	dozing   bool // the hub is about to sleep, or has just woken
	handOffs uint8

	lock    mutex
	remote  gQueue
	pending atomic.Bool // remote is not empty; changes under lock
	asleep  bool        // the hub will not look at remote unless it is nudged
	closed  bool

	// The courier is a plain goroutine that nudges a sleeping hub. Wakers
	// cannot, since they may be deep in the scheduler.
	courier guintptr // set while it is parked
	errand  bool     // the courier has a nudge to deliver
}

func (h *greenHub) idle() bool { return h.local.empty() && h.remote.empty() }

// held reports whether the caller, who may be on the system stack, has h's baton.
func (h *greenHub) held() bool {
	caller := getg().m.curg
	return caller != nil && caller.green != nil && caller.green.hub == h && !caller.green.away
}

// enqueueLocally adds a parked greenlet to h's queue if the caller has the baton
// and can do so without the lock.
//
//go:nowritebarrierrec
func (h *greenHub) enqueueLocally(gp *g) bool {
	if !h.held() || h.dozing || h.pending.Load() {
		return false
	}
	h.local.pushBack(gp)
	return true
}

// enqueue adds a parked greenlet to h's queue. It returns the courier, if the
// caller must wake that. h.lock is held.
//
//go:nowritebarrierrec
func (h *greenHub) enqueue(gp *g) *g {
	h.remote.pushBack(gp)
	h.pending.Store(true)
	if !h.asleep {
		return nil
	}
	h.asleep = false
	h.errand = true
	return h.takeCourier()
}

func (h *greenHub) takeCourier() *g {
	courier := h.courier.ptr()
	h.courier = 0
	return courier
}

// submit queues a parked greenlet, unless the hub has closed. It runs on the
// system stack.
func (h *greenHub) submit(gp *g) bool {
	lock(&h.lock)
	if h.closed {
		unlock(&h.lock)
		return false
	}
	courier := h.enqueue(gp)
	unlock(&h.lock)
	if courier != nil {
		ready(courier, 0, true)
	}
	return true
}

// greenDivert is told that gp's wait has ended, and returns the goroutine to
// make runnable in its place: gp itself if it is no waiting greenlet, or else a
// courier or nil. It may run without a P.
//
//go:nowritebarrierrec
func greenDivert(gp *g) *g {
	m := gp.green
	if m == nil || !m.waiting {
		return gp
	}
	m.waiting = false
	gp.waitreason = greenWaitReason // so that it is not taken for leaked
	if m.hub.enqueueLocally(gp) {
		return nil
	}
	m.hub.noteIntruder(gp)
	lock(&m.hub.lock)
	courier := m.hub.enqueue(gp)
	unlock(&m.hub.lock)
	return courier
}

//go:nowritebarrier
func netpollready(toRun *gList, pd *pollDesc, mode int32) int32 {
	var woken gList
	delta := netpollreadyUnpatched(&woken, pd, mode)
	for !woken.empty() {
		if gp := greenDivert(woken.pop()); gp != nil {
			toRun.push(gp)
		}
	}
	if toRun.empty() { // then callers ignore the result
		netpollAdjustWaiters(delta)
		return 0
	}
	return delta
}
