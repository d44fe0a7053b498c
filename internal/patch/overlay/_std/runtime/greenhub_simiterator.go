package runtime

import "internal/abi"

// greenSimIterator is what a simulation adds to the coroutine behind an iter.Pull.
type greenSimIterator struct {
	forget func() // not nil if a simulation made the iterator, and so must end it
	ended  bool
}

// greenBegin parks the body of a new coroutine on it.
func (c *coro) greenBegin(body *g) {
	c.gp.set(body)
	if GreenSimulating() {
		c.greenSim.forget = GreenAtEnd((*greenAbandonedCoro)(c))
	}
}

// greenBeforeSwitch returns a function to call once the switch has returned, or nil.
func (c *coro) greenBeforeSwitch() (after func()) {
	if c.greenSim.ended {
		panic(plainError("sim: this iter.Pull ended with its simulation; make one for each run"))
	}
	madeOutside := c.greenSim.forget == nil
	isConsumer := getg() != c.green.body.ptr()
	if madeOutside && isConsumer && GreenSimulating() {
		return GreenAtEnd((*greenAbandonedCoro)(c)) // the simulation must end the consumer, but not the body
	}
	return nil
}

// exit is called as the body ends by itself.
func (it *greenSimIterator) exit() {
	if it.forget != nil {
		it.forget()
	}
}

// greenAbandonedCoro has a goroutine parked on it, its body or its consumer, which is
// no greenlet meanwhile, so that its hub cannot end it.
type greenAbandonedCoro coro

func (c *greenAbandonedCoro) End() {
	gp := c.gp.ptr()
	if c.green.body == 0 { // the body has yet to run
		gp.sched.pc = abi.FuncPCABIInternal(greenNothing)
		gp.coroarg = nil
	}
	c.greenSim.ended = true
	gp.greenTerminated = true
	goready(gp, 0)
}
