package sched

import "time"

// Timer calls a function on a hub's clock. Any goroutine may use it. It never
// fires once the hub has ended.
type Timer struct {
	hub   *Hub
	timer timer
}

type alarmFunc func()

func (f alarmFunc) ring() { f() }

// NewTimer returns a stopped timer. fire is called in the middle of the hub's
// turn, so it may wake and start greenlets but must not block or run user code.
func (h *Hub) NewTimer(fire func()) *Timer {
	if h.config.Director != nil && h.held() {
		fire = h.running.Site().bind(h, fire)
	}
	return &Timer{hub: h, timer: timer{alarm: alarmFunc(fire)}}
}

// Reset arms t for d from now, and reports whether it was armed already.
func (t *Timer) Reset(d time.Duration) bool {
	defer t.hub.timersChanged()
	return t.hub.timers.set(&t.timer, t.hub.after(d))
}

// Stop disarms t, and reports whether it was armed.
func (t *Timer) Stop() bool {
	defer t.hub.timersChanged()
	return t.hub.timers.stop(&t.timer)
}

// timersChanged has a sleeping hub work out again how long to sleep.
func (h *Hub) timersChanged() {
	if !h.held() {
		h.nudge()
	}
}
