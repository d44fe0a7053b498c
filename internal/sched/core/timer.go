package core

import (
	"math"
	"time"

	"github.com/greenhub/greenhub/internal/base/timerheap"
	"github.com/greenhub/greenhub/internal/sched/cancel"
)

// Now returns the time on t's clock.
func (t *Task) Now() time.Time { return t.Hub().Now() }

// Reached reports whether t's clock has come to at. It costs half of what Now does.
func (t *Task) Reached(at time.Time) bool {
	if h := t.Hub(); h != nil {
		return h.world.Since(at) >= 0
	}
	return time.Since(at) >= 0
}

// Now returns the time on h's clock, to any goroutine; a nil hub has the real one.
func (h *Hub) Now() time.Time {
	if h == nil {
		return time.Now()
	}
	return h.world.Now()
}

// Elapsed reads the clock afresh, as an offset from the epoch.
func (h *Hub) Elapsed() time.Duration { return h.world.Since(h.epoch) }

// after returns the instant d from now, or the last one if that overflows.
func (h *Hub) after(d time.Duration) time.Duration {
	now := h.Elapsed()
	return now + min(max(d, 0), math.MaxInt64-now)
}

// instant converts a time to an offset from the epoch, or for a nil hub from now.
func (h *Hub) instant(at time.Time) time.Duration {
	switch {
	case h == nil:
		return time.Until(at)
	case at == at.Round(0): //nolint:staticcheck // == tells whether there is a monotonic reading
		return h.after(at.Sub(h.Now())) // the wall clock may have been set since the epoch
	}
	return at.Sub(h.epoch)
}

// startTimeout arms the timer of l, which t has entered.
func (t *Task) startTimeout(l *cancel.Limit) {
	t.extras().timeouts++
	l.Timer.Timeout = true
	t.hub.timers.Set(&l.Timer, l.Deadline.Sub(t.hub.epoch))
}

func (t *Task) stopTimeout(l *cancel.Limit) {
	t.extras().timeouts--
	t.hub.timers.Stop(&l.Timer)
}

// taskAlarm is a Task as its own timer sees it.
type taskAlarm Task

// Ring ends a park at its deadline, or else starts a task whose start was delayed.
func (a *taskAlarm) Ring() {
	if t := (*Task)(a); t.life.Load() != unstarted {
		t.interrupt(expired)
	} else {
		t.hub.ready.Push(Job{Task: t})
	}
}

// Timer calls a function on a hub's clock, unless the hub has ended. Any goroutine may use it.
type Timer struct {
	hub   *Hub
	site  *Site
	alarm timerheap.Alarm
	place timerheap.Timer
}

// NewTimer returns a stopped timer for a time limit. fire acts at site, which may be nil, in the
// middle of the hub's turn: it may wake and start greenlets, but must not block or run user code.
func (h *Hub) NewTimer(site *Site, fire func()) *Timer {
	t := h.NewDelay(site, fire)
	t.place.Timeout = true
	return t
}

// NewDelay is NewTimer for a timer that is no time limit: like a sleep, it cuts nothing short.
func (h *Hub) NewDelay(site *Site, fire func()) *Timer {
	t := &Timer{hub: h, site: site, alarm: alarmFunc(fire)}
	t.place.Alarm = t
	return t
}

// Init is NewTimer for a Timer that is part of its alarm, and so needs no allocation.
func (t *Timer) Init(h *Hub, site *Site, alarm timerheap.Alarm) {
	*t = Timer{hub: h, site: site, alarm: alarm, place: timerheap.Timer{Alarm: t, Timeout: true}}
}

type alarmFunc func()

func (f alarmFunc) Ring() { f() }

// Ring fires t, unless its site is down. Only the timer heap calls it.
func (t *Timer) Ring() {
	if !t.site.IsDown() {
		t.hub.callbacks.extras().site = t.site
		t.alarm.Ring()
		t.hub.callbacks.extras().site = nil
	}
}

// Reset arms t for d from now, and reports whether it was armed already.
func (t *Timer) Reset(d time.Duration) bool {
	defer t.hub.timersChanged()
	return t.hub.timers.Set(&t.place, t.hub.after(d))
}

// ResetAt is Reset for a time that comes from the hub's Now.
func (t *Timer) ResetAt(at time.Time) bool {
	defer t.hub.timersChanged()
	return t.hub.timers.Set(&t.place, t.hub.instant(at))
}

// Stop disarms t, and reports whether it was armed.
func (t *Timer) Stop() bool {
	defer t.hub.timersChanged()
	return t.hub.timers.Stop(&t.place)
}

// StopTimersAt disarms the timers of a site that is down, which would keep its memory until they were due.
func (h *Hub) StopTimersAt(site *Site) {
	h.timers.StopEach(func(alarm timerheap.Alarm) bool {
		t, ok := alarm.(*Timer)
		return ok && t.site == site
	})
}

// timersChanged has a sleeping hub work out again how long to sleep.
func (h *Hub) timersChanged() {
	if !h.Held() {
		h.Nudge()
	}
}
