package runtime

import "unsafe"

// greenWaitReason is what tracebacks show for a greenlet that awaits the baton.
const greenWaitReason = waitReasonCoroutine

// greenUserWait reports whether a wait is the program's, and not the runtime's own.
func greenUserWait(reason waitReason) bool {
	switch reason {
	case waitReasonChanReceive, waitReasonChanSend, waitReasonChanReceiveNilChan, waitReasonChanSendNilChan,
		waitReasonSelect, waitReasonSelectNoCases, waitReasonSleep, waitReasonIOWait,
		waitReasonSyncMutexLock, waitReasonSyncRWMutexLock, waitReasonSyncRWMutexRLock,
		waitReasonSyncCondWait, waitReasonSyncWaitGroupWait, greenWaitReason:
		return true
	}
	return false
}

// greenSemaphoreWait begins semacquire1, and returns the reason to wait for. Closing a
// descriptor gives the same one as the runtime's own locks, but only it is profiled.
func greenSemaphoreWait(profile semaProfileFlags, reason waitReason) waitReason {
	programs := profile != 0 && reason == waitReasonSemacquire
	getg().greenLocks.programsSemaphore = programs
	if programs && GreenSwitches() {
		return waitReasonSyncMutexLock
	}
	return reason
}

// greenPark begins gopark for a goroutine that is marked or has an unlisted read lock, and
// returns the commit function to park with. The runtime's own waits keep the baton:
// the collector may be behind them.
//
//go:yeswritebarrierrec
func greenPark(unlockf func(*g, unsafe.Pointer) bool, reason waitReason) func(*g, unsafe.Pointer) bool {
	if locks := &getg().greenLocks; locks.parksIn(reason) {
		locks.listReads()
	}
	m := greenSwitching()
	if m == nil {
		return unlockf
	}
	passesBaton := greenUserWait(reason) || m.hub.simulated() && reason.isIdleInSynctest()
	if !passesBaton {
		return unlockf
	}
	m.unlockf = unlockf
	m.noteWait(reason)
	m.beginWait()
	m.releaseToRace()
	return greenCommitWait
}

// greenResume ends that gopark.
//
//go:yeswritebarrierrec
func greenResume() {
	if m := getg().green; raceenabled && m != nil && m.released {
		m.released = false
		m.acquireFromRace()
	}
}

// acquireFromRace orders m, which has the baton again, after the hub's other greenlets. In a strict hub that is only for the loop.
func (m *greenMark) acquireFromRace() {
	if !m.hub.isStrict() || m == m.hub.loop {
		greenRace(raceacquire, m.hub)
	}
}

// releaseToRace orders m, which is about to park, before the hub's other greenlets.
func (m *greenMark) releaseToRace() {
	if raceenabled {
		m.released = true
		greenRace(racereleasemerge, m.hub)
	}
}

// beginWait has the hub choose who gets the baton.
func (m *greenMark) beginWait() {
	m.native = true
	m.hidden++
	ignoring := greenEnableRace()
	m.passTo((*greenMark)(m.hub.host.Waits()))
	greenRestoreRace(ignoring)
	m.hidden--
}

// passTo makes next the one that gets the baton once m has parked.
func (m *greenMark) passTo(next *greenMark) {
	if raceenabled && next.newborn && !next.followsParentOnly() {
		greenRace(racereleasemerge, m.hub)
		raceacquireg(next.g.ptr(), unsafe.Pointer(m.hub))
	}
	m.next = next
	next.newborn = false
}

// takeNext returns whom passTo named.
func (m *greenMark) takeNext() *greenMark {
	next := m.next
	m.next = nil
	return next
}

// park waits for the baton.
func (m *greenMark) park(commit func(*g, unsafe.Pointer) bool) {
	m.releaseToRace()
	m.hidden++
	gopark(commit, nil, greenWaitReason, traceBlockGeneric, 3)
	m.hidden--
}

// The commit functions run once their goroutine has parked. The baton moves no
// sooner, so its next holder always finds the last one waiting.

func greenCommitWait(gp *g, arg unsafe.Pointer) bool {
	m := gp.green
	next := m.takeNext()
	polled := gp.waitreason == waitReasonIOWait && !m.watched
	// This cannot be set sooner, since the collector stops a running goroutine and
	// then readies it, which must not be taken for the end of this wait.
	m.waiting = true
	if m.unlockf != nil && !m.unlockf(gp, arg) { // the wait is over already, but the hub has moved on
		m.waiting = false
		m.hub.submit(gp)
	} else if polled && sched.lastpoll.Load() != 0 {
		wakep() // no thread is polling, and the hub may keep this one busy
	}
	return next.takeOver()
}

func greenCommitYield(gp *g, _ unsafe.Pointer) bool {
	gp.green.hub.submit(gp)
	return gp.green.takeNext().takeOver()
}

func greenCommitSwitch(gp *g, _ unsafe.Pointer) bool { return gp.green.takeNext().takeOver() }

func greenCommitReturn(gp *g, _ unsafe.Pointer) bool {
	gp.green.hub.submit(gp) // a hub that was abandoned resumes no one
	return true
}

// One in every greenHandOffs hand-offs goes through Go's scheduler, so that its timers
// run. When greenlets are slow, pre-emption runs the timers sooner.
const greenHandOffs = 8

// takeOver ends a commit function. It runs m at once if Go's scheduler has nothing
// else to do, and then does not return.
func (m *greenMark) takeOver() bool {
	gp := m.g.ptr()
	mp := getg().m
	pp := mp.p.ptr()
	m.hub.handOffs++
	threadLocked := mp.lockedg != 0 || gp.lockedm != 0
	othersRunnable := !runqempty(pp) || !sched.runq.empty()
	timersDue := m.hub.handOffs%greenHandOffs == 0
	askedToStop := pp.preempt || pp.runSafePointFn != 0 || sched.gcwaiting.Load()
	runtimeBusy := gcBlackenEnabled != 0 || traceEnabled() || traceShuttingDown()
	needsScheduler := threadLocked || othersRunnable || timersDue || askedToStop || runtimeBusy
	if needsScheduler {
		m.resume()
		return true
	}
	mp.waitunlockf = nil
	mp.waitlock = nil
	casgstatus(gp, _Gwaiting, _Grunnable)
	execute(gp, true)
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
		m.beginWait()
		m.park(greenCommitYield)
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

// GreenRelease begins a call that blocks in the kernel or in C. The caller gives up its
// baton if it has one, and counts as parked to those who want its locks. The result is
// for the GreenAcquire that must follow.
//
//go:yeswritebarrierrec
func GreenRelease() (released bool) {
	if locks := &getg().greenLocks; locks.hidden == 0 {
		locks.beginAway()
	}
	m := greenSwitching()
	if m == nil || m.hub.simulated() { // the order of a simulation cannot hang on the kernel
		return false
	}
	GreenNoteOutsideWait()
	m.beginWait()
	m.away = true
	greenRace(racereleasemerge, m.hub)
	goready(m.takeNext().g.ptr(), 0)
	return true
}

// GreenAcquire waits for the baton that GreenRelease gave up.
//
//go:yeswritebarrierrec
func GreenAcquire(released bool) {
	if released {
		m := getg().green
		m.park(greenCommitReturn)
		m.away = false
	}
	if locks := &getg().greenLocks; locks.hidden == 0 {
		locks.endAway()
	}
}
