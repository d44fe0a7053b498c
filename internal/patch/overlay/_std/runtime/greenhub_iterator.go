package runtime

import (
	"internal/abi"
	"unsafe"
)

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

	forget func() // not nil if a simulation made it, and so ends it
	ended  bool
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
		it.mark, gp.green = m, nil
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
		if innermost = it.inner; innermost == nil {
			innermost = it
		}
	} else {
		it.consumer = 0
		it.inner = innermost
		innermost, it.outer = it.outer, nil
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
		greenRace(raceacquire, m.hub)
		m.attach(gp)
		if gp == it.body.ptr() && !m.away {
			it.scopes = m.hub.host.ResumeIterator(it.scopes)
		}
	}
}

func coroswitch(c *coro) {
	it := &c.green
	if it.ended {
		panic(plainError("sim: this iter.Pull ended with its simulation; make one for each run"))
	}
	if it.forget == nil && getg() != it.body.ptr() && GreenSimulating() {
		defer GreenAtEnd((*greenAbandonedCoro)(c))() // the body is the outside's, but the consumer is not
	}
	it.lend()
	coroswitchUnpatched(c)
	if getg().greenDoomed {
		greenVanish()
	}
	it.borrow()
}

// greenBegin parks the body of a new coroutine on it.
func (c *coro) greenBegin(body *g) {
	if c.gp.set(body); GreenSimulating() {
		c.green.forget = GreenAtEnd((*greenAbandonedCoro)(c))
	}
}

func (it *greenIterator) exit() {
	if it.forget != nil {
		it.forget()
	}
	it.lend()
}

// greenAbandonedCoro has a goroutine parked on it, its body or its consumer, which is
// no greenlet meanwhile, so that its hub cannot end it.
type greenAbandonedCoro coro

func (c *greenAbandonedCoro) End() {
	gp := c.gp.ptr()
	if c.green.body == 0 { // it has yet to run
		gp.sched.pc, gp.coroarg = abi.FuncPCABIInternal(greenNothing), nil
	}
	c.green.ended, gp.greenDoomed = true, true
	goready(gp, 0)
}
