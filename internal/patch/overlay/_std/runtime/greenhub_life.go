package runtime

import "unsafe"

// newGreenlet is a go statement whose goroutine waits for h's baton.
func (h *greenHub) newGreenlet(fn *funcval, pc uintptr) *greenMark {
	m := &greenMark{hub: h, newborn: true}
	caller := getg()
	systemstack(func() {
		gp := newproc1(fn, caller, pc, true, greenWaitReason)
		m.id = int64(gp.goid) | greenIDBit
		m.attach(gp)
	})
	return m
}

// greenGo carries out the go statement at pc, if that makes a greenlet.
//
//go:yeswritebarrierrec
func greenGo(fn *funcval, pc uintptr) bool {
	m := greenVisible()
	if m == nil || greenInRuntime(pc) {
		return false
	}
	child := m.hub.newGreenlet(fn, pc)
	child.noteGoStatement()
	if gp := child.g.ptr(); !m.hub.enqueueLocally(gp) {
		systemstack(func() { m.hub.submit(gp) })
	}
	m.hidden++
	m.hub.host.Started()
	m.hidden--
	GreenAfterOp()
	return true
}

// GreenHub returns the hub that the caller's go statements start greenlets in,
// or nil.
func GreenHub() unsafe.Pointer {
	if m := greenVisible(); m != nil {
		return unsafe.Pointer(m.hub)
	}
	return nil
}

// GreenJoin makes the caller a greenlet of hub, for the rest of its life. If
// the hub has ended, the caller stays a plain goroutine.
func GreenJoin(hub unsafe.Pointer) {
	gp := getg()
	h := (*greenHub)(hub)
	if gp.green != nil && gp.green.hub == h {
		return
	}
	GreenLeave()
	m := &greenMark{hub: h, id: int64(gp.goid) | greenIDBit, away: true}
	m.attach(gp)
	m.park(greenCommitJoin)
	m.away = false
}

func greenCommitJoin(gp *g, _ unsafe.Pointer) bool {
	gp.green.hub.noteIntruder(gp)
	if gp.green.hub.submit(gp) {
		return true
	}
	gp.green = nil
	return false
}

// GreenLeave makes the caller a plain goroutine, for the rest of its life.
func GreenLeave() {
	if next := greenDetach(); next != nil {
		goready(next.g.ptr(), 0)
	}
}

// greenExit passes the baton on as a goroutine ends. It also keeps the patch's
// fields from the next goroutine to reuse this g.
//
//go:yeswritebarrierrec
func greenExit() {
	if next := greenDetach(); next != nil {
		systemstack(func() { next.resume() })
	}
	getg().greenLocks.end()
	greenSetDaemon(getg(), false)
}

// greenDetach ends the caller's greenlet, and returns who must now be woken, if anyone.
func greenDetach() (next *greenMark) {
	gp := getg()
	if m := gp.green; m != nil && m != m.hub.loop {
		m.hidden++
		m.passTo((*greenMark)(m.hub.host.Ends()))
		greenRace(racereleasemerge, m.hub)
		next = m.takeNext()
	}
	gp.green = nil
	return next
}
