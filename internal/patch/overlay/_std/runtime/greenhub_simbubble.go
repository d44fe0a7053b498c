package runtime

import "unsafe"

// In a simulation the goroutines of a synctest bubble are greenlets like any others. Go would take one
// that awaits the baton for idle, and would start and wake them from outside the hub. So the bubble's
// root decides here when they are idle, and rings their timers itself.

// greenBubble is the simulator's part of a bubble. The baton's holder owns it.
type greenBubble struct {
	// Its alarms, in the order of their times. They are no slice, since the race detector sees append.
	earliest, latest *greenBubbleAlarm

	simulated bool
	rootWaits bool // for the others to be idle
}

// greenBubbleOf returns gp's bubble, if that is in a simulation.
func greenBubbleOf(gp *g) *synctestBubble {
	if b := gp.bubble; b != nil && b.green.simulated {
		return b
	}
	return nil
}

// greenRunBubble is synctest.Run, called at pc.
func greenRunBubble(f func(), pc uintptr) {
	const start = 946_684_800 * 1e9 // the year 2000, as package synctest promises
	root := getg()
	// The activity never ends, so Go's own count wakes nobody.
	b := &synctestBubble{id: bubbleGen.Add(1), root: root, now: start, total: 1, running: 1, active: 1}
	b.green.simulated = true
	lockInit(&b.mu, lockRankSynctest)
	root.bubble = b
	defer func() { root.bubble = nil }()
	greenGo(*(**funcval)(unsafe.Pointer(&f)), pc)
	b.main = b.greenFind(func(*g) bool { return true })
	for b.greenStep() {
	}
	switch {
	case !b.done:
		panic(synctestDeadlockError{reason: "deadlock: all goroutines in bubble are blocked", bubble: b})
	case b.greenFind(func(*g) bool { return true }) != nil:
		panic(synctestDeadlockError{reason: "deadlock: main bubble goroutine has exited but blocked goroutines remain", bubble: b})
	}
}

// greenStep waits until b is idle, and reports whether there was a way to go on from there.
func (b *synctestBubble) greenStep() bool {
	for !b.greenIdle() {
		b.green.rootWaits = true
		gopark(nil, nil, waitReasonSynctestRun, traceBlockSynctest, 0)
	}
	b.greenAcquire()
	if waiter := b.waiter; waiter != nil {
		b.waiter = nil
		goready(waiter, 0)
		return true
	}
	if b.done || b.green.earliest == nil {
		return false
	}
	b.now = b.green.earliest.when
	for due := b.green.earliest; due != nil && due.when == b.now; due = b.green.earliest {
		due.Stop()
		due.alarm.Ring()
	}
	return true
}

// greenAwaitIdle is synctest.Wait.
func (b *synctestBubble) greenAwaitIdle() {
	if b.waiting {
		panic("wait already in progress")
	}
	b.waiting = true
	b.waiter = getg()
	gopark(nil, nil, waitReasonSynctestWait, traceBlockSynctest, 0)
	b.waiting = false
	b.greenAcquire()
}

// greenAcquire orders the caller after all that b's idle goroutines have done.
func (b *synctestBubble) greenAcquire() {
	if raceenabled {
		raceacquireg(getg(), b.raceaddr())
	}
}

// greenFind returns a goroutine of b's that is wanted, other than the caller and the root, or nil.
func (b *synctestBubble) greenFind(wanted func(*g) bool) *g {
	all, count := atomicAllG()
	for i := range count {
		gp := atomicAllGIndex(all, i)
		if gp.bubble == b && gp.green != nil && gp != b.root && gp != getg() && wanted(gp) {
			return gp
		}
	}
	return nil
}

// greenIdle reports whether all of those are durably blocked.
func (b *synctestBubble) greenIdle() bool {
	return b.greenFind(func(gp *g) bool { return !gp.green.waiting || !gp.green.reason.isIdleInSynctest() }) == nil
}

// greenRestInBubble is told that the caller is about to be durably blocked, or to end.
func greenRestInBubble() {
	gp := getg()
	b := greenBubbleOf(gp)
	if b == nil || gp == b.root {
		return
	}
	if raceenabled {
		racereleasemergeg(gp, b.raceaddr()) // Go does so too, but perhaps after the baton has moved
	}
	if b.green.rootWaits && gp.green != nil && gp.green.hub.held() && b.greenIdle() {
		b.green.rootWaits = false
		goready(b.root, 0)
	}
}

// greenExitBubble precedes the end of a goroutine.
//
//go:yeswritebarrierrec
func greenExitBubble() {
	gp := getg()
	if b := greenBubbleOf(gp); b != nil && !gp.greenTerminated {
		b.done = b.done || gp == b.main
		greenRestInBubble()
	}
}

// A greenBubbleAlarm is an alarm on a bubble's clock.
type greenBubbleAlarm struct {
	pendingIn      *greenBubble // nil once it has rung or been stopped
	earlier, later *greenBubbleAlarm
	when           int64
	alarm          interface{ Ring() }
}

// greenAt has alarm rung when b's clock says when. If it does already, that is at once.
func (b *synctestBubble) greenAt(when int64, alarm interface{ Ring() }) *greenBubbleAlarm {
	a := &greenBubbleAlarm{when: when, alarm: alarm}
	if when <= b.now {
		alarm.Ring()
		return a
	}
	a.pendingIn = &b.green
	earlier, later := b.green.latest, (*greenBubbleAlarm)(nil)
	for earlier != nil && earlier.when > when {
		earlier, later = earlier.earlier, earlier
	}
	b.green.join(earlier, a)
	b.green.join(a, later)
	return a
}

// join makes two alarms neighbours. Nil stands for an end of the list.
func (b *greenBubble) join(earlier, later *greenBubbleAlarm) {
	if earlier != nil {
		earlier.later = later
	} else {
		b.earliest = later
	}
	if later != nil {
		later.earlier = earlier
	} else {
		b.latest = earlier
	}
}

// Stop reports whether a had yet to ring.
func (a *greenBubbleAlarm) Stop() bool {
	if a.pendingIn == nil {
		return false
	}
	a.pendingIn.join(a.earlier, a.later)
	a.pendingIn = nil
	a.earlier = nil
	a.later = nil
	return true
}
