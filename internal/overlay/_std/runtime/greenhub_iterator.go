package runtime

import "unsafe"

// greenIterator is what the patch adds to the coroutine behind an iter.Pull. The
// body runs as its consumer's greenlet, but takes its cancel scopes along when it yields.
type greenIterator struct {
	mark *greenMark // on its way to the other side
	body guintptr
	// While the body runs, the consumer's innermost scope; otherwise the body's own.
	scopes unsafe.Pointer
}

func (it *greenIterator) start() {
	it.body.set(getg())
	it.borrow()
}

// lend leaves the caller's mark for the other side.
func (it *greenIterator) lend() {
	gp := getg()
	if m := gp.green; m != nil {
		if gp == it.body.ptr() && !m.away {
			it.scopes = m.hub.host.SuspendIterator(it.scopes)
		}
		it.mark, gp.green = m, nil
		greenRace(racereleasemerge, m.hub) // package iter orders only what comes outside lend and borrow
	}
}

// borrow takes the mark that lend left.
func (it *greenIterator) borrow() {
	if m, gp := it.mark, getg(); m != nil {
		it.mark = nil
		greenRace(raceacquire, m.hub)
		m.attach(gp)
		if gp == it.body.ptr() && !m.away {
			it.scopes = m.hub.host.ResumeIterator(it.scopes)
		}
	}
}

func coroswitch(c *coro) {
	c.green.lend()
	coroswitchUnpatched(c)
	c.green.borrow()
}
