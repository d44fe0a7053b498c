package runtime

import "unsafe"

// greenIterator is what the patch adds to the coroutine behind an iter.Pull. The
// body runs as its consumer's greenlet, but takes its cancel scopes along when it yields.
type greenIterator struct {
	mark *greenMark // on its way to the other side
	body guintptr
	// While the body runs, who waits for it, and the iterator whose body that is.
	consumer guintptr
	outer    *greenIterator
	// While it does not, the iterator whose body yielded for it, which may be one that it pulls.
	inner *greenIterator
	// While the body runs, the consumer's innermost scope; otherwise the body's own.
	scopes unsafe.Pointer
	// The body holds this until it yields, so that those who want the consumer's locks look at the body.
	running GreenLock
}

func (it *greenIterator) start() {
	it.body.set(getg())
	it.borrow()
}

// lend precedes a switch to the other side, and leaves the caller's mark for it.
func (it *greenIterator) lend() {
	gp := getg()
	if gp == it.body.ptr() {
		it.running.Releasing()
	} else {
		gp.greenLocks.setPulling(it.running.ID())
	}
	it.relink(gp)
	if m := gp.green; m != nil {
		if gp == it.body.ptr() && !m.away {
			it.scopes = m.hub.host.SuspendIterator(it.scopes)
		}
		it.mark = m
		gp.green = nil
		greenRace(racereleasemerge, m.hub) // package iter orders only what comes outside lend and borrow
	}
}

// relink keeps the chain of consumers true across a switch by gp. Any goroutine may yield, so
// only the order of the switches tells a yield from a pull.
func (it *greenIterator) relink(gp *g) {
	var innermost *greenIterator
	if gp.green != nil {
		innermost = gp.green.iterator
	}
	if it.consumer == 0 {
		it.consumer.set(gp)
		it.outer = innermost
		innermost = it.inner
		if innermost == nil {
			innermost = it
		}
	} else {
		it.consumer = 0
		it.inner = innermost
		innermost = it.outer
		it.outer = nil
	}
	if gp.green != nil {
		gp.green.iterator = innermost
	}
}

// borrow follows a switch from the other side, and takes the mark that lend left.
func (it *greenIterator) borrow() {
	gp := getg()
	if gp == it.body.ptr() {
		it.running.Acquired()
	} else {
		gp.greenLocks.setPulling(0)
	}
	if m := it.mark; m != nil {
		it.mark = nil
		m.acquireFromRace()
		m.attach(gp)
		if gp == it.body.ptr() && !m.away {
			it.scopes = m.hub.host.ResumeIterator(it.scopes)
		}
	}
}

func coroswitch(c *coro) {
	if GreenHasSimulator {
		if after := c.greenBeforeSwitch(); after != nil {
			defer after()
		}
	}
	c.green.lend()
	coroswitchUnpatched(c)
	c.green.borrow()
}

// exit precedes the last switch from the body.
func (it *greenIterator) exit() { it.lend() }
