package runtime

import (
	"internal/abi"
	"unsafe"
)

// Terminate takes a greenlet off whatever it waits on, so that it swallows no wake-up, and
// lets it run as a plain goroutine that does nothing but end.
func (greenAPI) Terminate(mark unsafe.Pointer) {
	m := (*greenMark)(mark)
	gp := m.g.ptr()
	if m.waiting && !m.withdraw(gp) {
		return
	}
	if m.waitsOnChannels() {
		for s := gp.waiting; s != nil; s = s.waitlink { // a select that was woken is still on its other channels
			greenLeaveChannel(s)
		}
	}
	if m.line != nil {
		m.line.evict(gp)
	}
	if m.newborn {
		gp.sched.pc = abi.FuncPCABIInternal(greenNothing)
	}
	gp.green = nil
	gp.greenTerminated = true
	goready(gp, 0)
}

func (m *greenMark) waitsOnChannels() bool {
	switch m.reason {
	case waitReasonSynctestChanReceive, waitReasonSynctestChanSend, waitReasonSynctestSelect:
		return true
	}
	return m.reason.isChanWait()
}

func greenNothing() {}

func (greenAPI) Vanish() { greenVanish() }

// greenVanishIfTerminated follows each park that Terminate can end.
//
//go:yeswritebarrierrec
func greenVanishIfTerminated() {
	if getg().greenTerminated {
		greenVanish()
	}
}

// greenVanish ends the caller where it stands, with no defer run.
func greenVanish() {
	gp := getg()
	for p := gp._panic; p != nil; p = p.link {
		if !p.goexit {
			runningPanicDefers.Add(-1)
		}
	}
	gp._defer = nil
	gp._panic = nil
	gp.waiting = nil
	gp.param = nil
	gp.activeStackChans = false
	gp.selectDone.Store(0)
	goexit1()
}

// withdraw ends a wait that is not on a channel or a lock's line. It reports false
// for one that only the outside world can end, whose goroutine is then left parked.
func (m *greenMark) withdraw(gp *g) bool {
	switch {
	case m.reason == waitReasonSleep:
		m.sleep.Stop()
	case m.reason == waitReasonIOWait:
		return m.leavePoller()
	case m.reason == waitReasonSyncCondWait:
		greenLeaveCond(gp.waiting)
	case m.reason == waitReasonSynctestRun:
		gp.bubble.green.rootWaits = false
	case m.reason == waitReasonSynctestWait:
		gp.bubble.waiter = nil
	case !m.waitsOnChannels() && gp.waiting != nil:
		greenLeaveSemaphore(gp.waiting)
	}
	return true
}

func (m *greenMark) leavePoller() bool {
	pd, mode := m.polled()
	delta := int32(0)
	left := pd != nil && netpollunblock(pd, mode, false, &delta) != nil
	netpollAdjustWaiters(delta)
	return left
}

func greenLeaveChannel(s *sudog) {
	c := s.c.get()
	lock(&c.lock)
	if c.timer != nil {
		unblockTimerChan(c)
	}
	for _, q := range [...]*waitq{&c.recvq, &c.sendq} {
		for queued := q.first; queued != nil; queued = queued.next {
			if queued == s {
				q.dequeueSudoG(s)
				break
			}
		}
	}
	unlock(&c.lock)
}

func greenLeaveCond(s *sudog) {
	l := (*notifyList)(s.elem.get())
	lock(&l.lock)
	rest := l.head
	l.head = nil
	l.tail = nil
	for rest != nil {
		waiter := rest
		rest = waiter.next
		waiter.next = nil
		if waiter == s {
			continue
		}
		if l.tail == nil {
			l.head = waiter
		} else {
			l.tail.next = waiter
		}
		l.tail = waiter
	}
	unlock(&l.lock)
}

// greenLeaveSemaphore relies on the root's treap holding the first waiter for each
// address, with the others in a list behind it.
func greenLeaveSemaphore(s *sudog) {
	address := (*uint32)(s.elem.get())
	root := semtable.rootFor(address)
	lock(&root.lock)
	first := root.treap
	for first.elem.uintptr() != s.elem.uintptr() {
		if s.elem.uintptr() < first.elem.uintptr() {
			first = first.prev
		} else {
			first = first.next
		}
	}
	if first == s {
		root.dequeue(address)
	} else {
		ahead := first
		for ahead.waitlink != s {
			ahead = ahead.waitlink
		}
		ahead.waitlink = s.waitlink
		if first.waitlink == nil {
			first.waittail = nil
		} else if first.waittail == s {
			first.waittail = ahead
		}
	}
	root.nwait.Add(-1)
	unlock(&root.lock)
}

// evict takes gp out of line, and passes on a wake-up that it may have had.
func (line *greenLine) evict(gp *g) {
	id := line.record.id
	b := id.bucket()
	lock(&b.lock)
	var rest gQueue
	for !line.parked.empty() {
		if other := line.parked.pop(); other != gp {
			rest.pushBack(other)
		}
	}
	line.parked = rest
	if line.woken.ptr() == gp {
		line.woken = 0
	}
	unlock(&b.lock)
	line.leave(gp)
	id.Wake()
}
