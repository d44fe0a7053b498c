package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// The timers that greenlets start on a virtual clock stay real ones, which anyone may stop,
// reset or receive from. The hub only watches them, and may make one fire early.

// GreenClock is the runtime's side of a hub with a virtual clock, outside a simulation.
type GreenClock struct {
	hub       *greenHub
	watcher   greenTimerWatcher
	requested int64          // the duration of the timer being started
	treatment GreenTreatment // of that timer
	expected  atomic.Int32   // goroutines that are on their way to do something for the hub
}

// greenTimerWatcher is the library's native.TimerWatcher, where the methods are documented.
type greenTimerWatcher interface {
	TimerStarted(timer any, d int64)
	WaitsOutside()
}

// greenFiring counts the watched timers that are no longer pending, but have yet to wake anyone.
var greenFiring atomic.Int32

func (greenAPI) WatchTimers(hub unsafe.Pointer, watcher any) {
	h := (*greenHub)(hub)
	h.clock = &GreenClock{hub: h, watcher: watcher.(greenTimerWatcher)}
}

func (greenAPI) TimersFiring(hub unsafe.Pointer) bool {
	// The order matters, since a timer that fires calls Expect before it leaves greenFiring.
	return greenFiring.Load() > 0 || (*greenHub)(hub).clock.expected.Load() > 0
}

// GreenCallersClock returns the virtual clock of the hub that GreenHub returns, or nil.
func GreenCallersClock() *GreenClock {
	if m := greenVisible(); m != nil {
		return m.hub.clock
	}
	return nil
}

// GreenHubOnVirtualClock reports whether the caller's hub has one, even if the caller is hidden.
func GreenHubOnVirtualClock() bool {
	m := getg().green
	return m != nil && m.hub.clock != nil
}

// GreenNoteOutsideWait says that the caller is about to wait for something that needs real time.
func GreenNoteOutsideWait() {
	if c := GreenCallersClock(); c != nil {
		c.watcher.WaitsOutside()
	}
}

// GreenRequestTimer is given the duration of a timer that the caller is about to start.
// The runtime itself learns only the real time at which that is due.
func GreenRequestTimer(d int64) {
	if c := GreenCallersClock(); c != nil {
		c.requested = max(d, 0)
	}
}

// GreenTreatment is what a virtual clock does about a timer.
type GreenTreatment uint8

const (
	greenFiresEarly GreenTreatment = iota // the clock fires it when it jumps that far
	GreenRealOnly                         // a longer timeout waits for it, in real time
	GreenUnwatched                        // the clock ignores it
)

// Treat applies to the timers that the caller starts, and returns the old
// treatment. The caller must restore that before it next switches.
func (c *GreenClock) Treat(treatment GreenTreatment) (old GreenTreatment) {
	old = c.treatment
	c.treatment = treatment
	return old
}

// Expect precedes the start of a goroutine, and holds timeouts back until that calls Arrive or Join.
func (c *GreenClock) Expect() { c.expected.Add(1) }

// Arrive undoes one Expect.
func (c *GreenClock) Arrive() { c.expected.Add(-1) }

// Join makes the expected caller a greenlet of c's hub.
func (c *GreenClock) Join() {
	GreenJoin(unsafe.Pointer(c.hub))
	c.Arrive()
}

// greenWatchSleep begins time.Sleep.
func greenWatchSleep(ns int64) {
	gp := getg()
	if ns <= 0 || !GreenHubOnVirtualClock() {
		return
	}
	if gp.timer == nil {
		gp.timer = new(timer)
		gp.timer.init(goroutineReady, gp)
	}
	GreenRequestTimer(ns)
	gp.timer.greenWatch(0)
}

// greenModify starts a new timer.
func (t *timer) greenModify(when, period int64, f func(any, uintptr, int64), arg any, seq uintptr) {
	if t.greenStartSimulated(when, period, f, arg) {
		return
	}
	t.greenWatch(period)
	t.modify(when, period, f, arg, seq)
}

// greenWatch precedes the arming of t. It voids what any hub knows of t, and shows t to the caller's.
func (t *timer) greenWatch(period int64) {
	if t.greenArming == 0 && !GreenHubOnVirtualClock() {
		return
	}
	t.lock()
	t.greenArming = max(t.greenArming+1, 1)
	arming := t.greenArming
	t.unlock()
	if c := GreenCallersClock(); c != nil && c.treatment != GreenUnwatched {
		watched := &greenWatched{timer: t, arming: arming, period: period}
		watched.sleep = t == getg().timer
		watched.realOnly = c.treatment == GreenRealOnly
		GreenHide()
		c.watcher.TimerStarted(watched, c.requested)
		GreenReveal()
	}
}

// greenWatched implements the library's native.Timer, where it is documented.
type greenWatched struct {
	timer           *timer
	arming          uint32
	period          int64
	sleep, realOnly bool
}

func (w *greenWatched) Period() int64  { return w.period }
func (w *greenWatched) IsSleep() bool  { return w.sleep }
func (w *greenWatched) RealOnly() bool { return w.realOnly }

func (w *greenWatched) Pending() bool {
	w.timer.lock()
	pending := w.pendingLocked()
	w.timer.unlock()
	return pending
}

func (w *greenWatched) pendingLocked() bool {
	return w.timer.greenArming == w.arming && w.timer.when > 0
}

func (w *greenWatched) Fire() { systemstack(func() { w.fire() }) }

// fire makes the timer due, and runs the heap that it is in. A timer that is
// in none has no receiver yet, and fires when it gets one.
func (w *greenWatched) fire() {
	t := w.timer
	now := nanotime()
	t.lock()
	var heap *timers
	if w.pendingLocked() {
		t.when = min(t.when, now)
		heap = t.ts
	}
	if heap != nil {
		t.state |= timerModified
		t.astate.Store(t.state) // before the heap is told, or it could overlook t
		heap.updateMinWhenModified(t.when)
	}
	t.unlock()
	if heap != nil {
		heap.check(now, nil)
	}
}
