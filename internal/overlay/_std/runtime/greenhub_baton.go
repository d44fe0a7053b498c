package runtime

import "unsafe"

// greenWaitReason is what tracebacks show for a greenlet that awaits the baton.
const greenWaitReason = waitReasonCoroutine

// greenPark is gopark for a marked goroutine. It reports false for a wait that
// keeps the baton, which the runtime's own do: the collector may be behind them.
//
//go:yeswritebarrierrec
func greenPark(unlockf func(*g, unsafe.Pointer) bool, arg unsafe.Pointer, reason waitReason, traceReason traceBlockReason, traceskip int) bool {
	m := greenSwitching()
	if m == nil {
		return false
	}
	switch reason {
	case waitReasonChanReceive, waitReasonChanSend, waitReasonChanReceiveNilChan, waitReasonChanSendNilChan,
		waitReasonSelect, waitReasonSelectNoCases, waitReasonSleep, waitReasonIOWait,
		waitReasonSyncMutexLock, waitReasonSyncRWMutexLock, waitReasonSyncRWMutexRLock,
		waitReasonSyncCondWait, waitReasonSyncWaitGroupWait:
	default:
		return false
	}
	m.unlockf = unlockf
	m.park(greenCommitWait, arg, reason, traceReason, traceskip+3)
	return true
}

// park is gopark, ordered for the race detector against the hub's other greenlets.
func (m *greenMark) park(commit func(*g, unsafe.Pointer) bool, arg unsafe.Pointer, reason waitReason, traceReason traceBlockReason, traceskip int) {
	greenRace(racereleasemerge, m.hub)
	m.hidden++
	gopark(commit, arg, reason, traceReason, traceskip)
	m.hidden--
	greenRace(raceacquire, m.hub)
}

// The commit functions run once their goroutine has parked. The baton moves no
// sooner, so its next holder always finds the last one waiting.

func greenCommitWait(gp *g, arg unsafe.Pointer) bool {
	m, forIO := gp.green, gp.waitreason == waitReasonIOWait
	// No sooner: the collector stops a running goroutine and then readies it,
	// which must not be taken for the end of this wait.
	m.waiting = true
	if m.unlockf != nil && !m.unlockf(gp, arg) {
		m.waiting = false
		return false
	}
	if forIO && sched.lastpoll.Load() != 0 {
		wakep() // no thread is polling, and the hub may keep this one busy
	}
	m.hub.loop.resume()
	return true
}

func greenCommitYield(gp *g, _ unsafe.Pointer) bool {
	h := gp.green.hub
	h.submit(gp)
	h.loop.resume()
	return true
}

func greenCommitSwitch(_ *g, next unsafe.Pointer) bool {
	(*greenMark)(next).resume()
	return true
}

func greenCommitReturn(gp *g, _ unsafe.Pointer) bool {
	gp.green.hub.submit(gp) // a hub that was abandoned resumes no one
	return true
}

// resume makes m the next goroutine of this P. Unlike ready it wakes no idle
// thread, since the caller is about to leave this one free.
func (m *greenMark) resume() {
	gp := m.g.ptr()
	trace := traceAcquire()
	casgstatus(gp, _Gwaiting, _Grunnable)
	if trace.ok() {
		trace.GoUnpark(gp, 0)
		traceRelease(trace)
	}
	runqput(getg().m.p.ptr(), gp, true)
}

// greenYield sends a greenlet to the back of its hub's queue, and reports
// whether the caller was one.
//
//go:yeswritebarrierrec
func greenYield() bool {
	m := greenSwitching()
	if m != nil {
		m.park(greenCommitYield, nil, greenWaitReason, traceBlockGeneric, 3)
	}
	return m != nil
}

// greenInRuntime reports whether pc is the runtime's own code, which yields and
// starts goroutines in the middle of an allocation.
func greenInRuntime(pc uintptr) bool {
	const prefix = "runtime."
	name := funcname(findfunc(pc))
	return len(name) > len(prefix) && name[:len(prefix)] == prefix
}

// GreenRelease gives up the baton for a call that blocks in the kernel or in C.
// Its result is for the GreenAcquire that must follow.
//
//go:yeswritebarrierrec
func GreenRelease() (released bool) {
	m := greenSwitching()
	if m == nil {
		return false
	}
	m.away = true
	greenRace(racereleasemerge, m.hub)
	goready(m.hub.loop.g.ptr(), 0)
	return true
}

// GreenAcquire waits for the baton that GreenRelease gave up.
//
//go:yeswritebarrierrec
func GreenAcquire(released bool) {
	if released {
		m := getg().green
		m.park(greenCommitReturn, nil, greenWaitReason, traceBlockGeneric, 3)
		m.away = false
	}
}
