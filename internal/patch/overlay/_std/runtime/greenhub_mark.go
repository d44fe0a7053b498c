package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// greenMark makes a goroutine a greenlet: it runs only while it has its hub's
// baton. When it waits, the baton goes to the hub's next choice. When its wait
// ends it is not made runnable but queued on the hub, which resumes it in turn.
//
// A mark moves with iter.Pull's switches, so it names a thread of control
// rather than one goroutine.
type greenMark struct {
	hub  *greenHub
	id   int64
	task unsafe.Pointer // the library's record, owned by the baton's holder

	// Written by the greenlet itself, and read by others only while it waits.
	g       guintptr
	hidden  int32 // above zero, it acts as a plain goroutine but keeps the baton
	away    bool  // it runs without the baton, for one call that blocks in the kernel
	waiting bool  // it gave up the baton to wait, so its wake-up must be diverted
	native  bool  // the hub has yet to take it back from such a wait
	newborn bool  // it has yet to run

	released bool // the race detector was told that it gave the baton up

	greenMarkSimulation

	line *greenLine // the line that it is in for a lock, or nil

	iterator *greenIterator // the innermost whose body it is running, or nil

	// Kept for the commit functions.
	next    *greenMark                    // who gets the baton
	unlockf func(*g, unsafe.Pointer) bool // what the runtime meant to do on parking
	watched bool                          // its wait for I/O is on the hub's own poller

	admitted bool // see GreenAdmitWrites
	exempt   bool // its cancellation does not interrupt its wait for I/O; owned by the baton's holder

	cancelled atomic.Bool    // mirrors the library's flag
	polling   atomic.Uintptr // the pollDesc that it waits on; the low bit means for writing
}

// greenIDBit keeps the ids of marks apart from those of goroutines.
const greenIDBit = 1 << 62

func (m *greenMark) visible() bool { return m.hidden == 0 && !m.away }

// greenVisible returns the caller's mark, unless it is hidden or away.
func greenVisible() *greenMark {
	if m := getg().green; m != nil && m.visible() {
		return m
	}
	return nil
}

// greenSwitching returns the caller's mark if its waits pass the baton on. Those
// of a hub's loop, and so of callbacks, do not.
func greenSwitching() *greenMark {
	if m := greenVisible(); m != nil && m != m.hub.loop {
		return m
	}
	return nil
}

func (m *greenMark) attach(gp *g) {
	gp.green = m
	m.g.set(gp)
}

// GreenSwitches reports whether the caller's waits pass a baton on.
func GreenSwitches() bool { return greenSwitching() != nil }

// GreenHide makes the caller's waits and go statements plain ones, until the
// matching GreenReveal. Those who want the caller's locks take it to be running
// meanwhile, so use it only for waits that no greenlet can prolong.
func GreenHide() {
	getg().greenLocks.hidden++
	if m := getg().green; m != nil {
		m.hidden++
	}
}

// GreenDetour is GreenHide, until GreenRestore is given its result. In a simulation
// it does the opposite, since there no goroutine or timer may be a plain one.
func GreenDetour() (hidden int32) {
	getg().greenLocks.hidden++
	if m := getg().green; m != nil {
		hidden = m.hidden
		if m.hub.simulated() {
			m.hidden = 0
		} else {
			m.hidden++
		}
	}
	return hidden
}

// GreenRestore undoes GreenDetour.
func GreenRestore(hidden int32) {
	getg().greenLocks.hidden--
	if m := getg().green; m != nil {
		m.hidden = hidden
	}
}

// GreenReveal undoes one GreenHide.
func GreenReveal() {
	gp := getg()
	if gp.greenLocks.hidden == 0 {
		// Below zero, a greenlet's next switch would be taken for a wait, and pass the baton twice.
		throw("greenhub: a goroutine was revealed more often than it was hidden")
	}
	gp.greenLocks.hidden--
	if m := gp.green; m != nil {
		m.hidden--
	}
}
