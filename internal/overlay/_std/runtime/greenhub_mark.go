package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// greenMark makes a goroutine a greenlet: it runs only while it has its hub's
// baton. When it waits, the baton goes back to the hub's loop. When its wait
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
	newborn bool  // it has yet to run
	ended   bool

	// What the runtime meant to do on parking, kept for greenCommitWait.
	unlockf func(*g, unsafe.Pointer) bool

	cancelled atomic.Bool    // mirrors the library's flag
	polling   atomic.Uintptr // the pollDesc that it waits on; the low bit means for writing
}

// greenIDBit keeps the ids of marks apart from those of goroutines.
const greenIDBit = 1 << 62

// greenVisible returns the caller's mark, unless it is hidden or away.
func greenVisible() *greenMark {
	if m := getg().green; m != nil && m.hidden == 0 && !m.away {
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
// matching GreenReveal. Use it only for waits that no greenlet can prolong.
func GreenHide() {
	if m := getg().green; m != nil {
		m.hidden++
	}
}

// GreenReveal undoes one GreenHide.
func GreenReveal() {
	if m := getg().green; m != nil {
		m.hidden--
	}
}

// greenLend leaves the caller's mark in c, for the other side of the coroutine.
func greenLend(c *coro) {
	gp := getg()
	c.green, gp.green = gp.green, nil
}

// greenBorrow takes the mark that greenLend left.
func greenBorrow(c *coro) {
	if m := c.green; m != nil {
		c.green = nil
		m.attach(getg())
	}
}

func coroswitch(c *coro) {
	if getg().green != nil {
		greenLend(c)
	}
	coroswitchUnpatched(c)
	greenBorrow(c)
}
