package runtime

import "unsafe"

// newGreenlet is a go statement whose goroutine waits for h's baton.
func (h *greenHub) newGreenlet(fn *funcval, pc uintptr) *greenMark {
	m, caller := &greenMark{hub: h, newborn: true}, getg()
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
	systemstack(func() { m.hub.submit(child.g.ptr()) })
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
	gp, h := getg(), (*greenHub)(hub)
	if gp.green != nil && gp.green.hub == h {
		return
	}
	GreenLeave()
	m := &greenMark{hub: h, id: int64(gp.goid) | greenIDBit}
	m.attach(gp)
	m.park(greenCommitJoin, nil, greenWaitReason, traceBlockGeneric, 3)
}

func greenCommitJoin(gp *g, _ unsafe.Pointer) bool {
	if gp.green.hub.submit(gp) {
		return true
	}
	gp.green = nil
	return false
}

// GreenLeave makes the caller a plain goroutine, for the rest of its life.
func GreenLeave() {
	if loop := greenDetach(); loop != nil {
		goready(loop.g.ptr(), 0)
	}
}

// greenExit passes the baton on as a goroutine ends. It also keeps the mark
// from the next goroutine to reuse this g.
//
//go:yeswritebarrierrec
func greenExit() {
	if loop := greenDetach(); loop != nil {
		systemstack(func() { loop.resume() })
	}
}

// greenDetach ends the caller's greenlet, and returns the loop that must now
// be woken, if any.
func greenDetach() *greenMark {
	gp := getg()
	m := gp.green
	gp.green = nil
	if m == nil || m == m.hub.loop {
		return nil
	}
	m.ended = true
	greenRace(racereleasemerge, m.hub)
	return m.hub.loop
}
