package core

import (
	"errors"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
)

// A greenlet that dozes waits without a goroutine. The call that would have parked returns
// ErrDozing, and the greenlet's function returns too. Once the wait is over the function is
// called again, on whichever goroutine is free, and repeats the call to learn how the wait ended.
// To kills, dumps and a shutdown, the greenlet is parked like any other.

// ErrDozing is never wrapped, and no program sees it.
var ErrDozing = errors.New("the greenlet is dozing")

// BeginDozing has t, which has not been started, make even its first run on whichever goroutine is
// free. So those who doze never have more goroutines than have been busy at once.
func (t *Task) BeginDozing() { t.phase = dozing }

// AllowDozing says whether t's reads may doze. They may only if t holds no scope, every caller on
// the way passes ErrDozing up without waiting, and t's function can take up where it left off.
func (t *Task) AllowDozing(allowed bool) {
	switch {
	case t.phase == dozing:
	case allowed:
		t.phase = drowsy
	default:
		t.phase = wakeful
	}
}

// MayDoze reports whether t may call Waiter.Doze. A goroutine that is locked to its thread
// stays t's, since the thread's state is not for other greenlets to inherit.
func (t *Task) MayDoze() bool { return t != nil && t.phase == drowsy && !native.LockedToThread() }

// Dozing tells the baton's holder whether t needs a goroutine to resume on. t may be nil.
func (t *Task) Dozing() bool { return t != nil && t.phase == dozing }

// Doze is Park for an Outside wait of a greenlet that MayDoze. It returns ErrDozing at once.
func (w Waiter) Doze(reason string, deadline time.Time) error {
	w.enter(reason, Outside, w.task.hub.parkDeadline(deadline))
	w.task.phase = dozing
	return ErrDozing
}

// DozeBehindOthers is GiveWay for a greenlet whose function can return as after ErrDozing. It reports
// whether t is dozing, which it is not if nothing else is ready.
func (t *Task) DozeBehindOthers() bool {
	if t.hub.Ready() == 0 || native.LockedToThread() {
		return false
	}
	if t.hub.config.Sealed { // a simulation may end a goroutine with its greenlet, so none is shared
		t.GiveWay()
		return false
	}
	t.hub.Push(Job{Task: t})
	t.waiting = suspended
	t.phase = dozing
	return true
}

// rouse ends t's doze, whatever has ended its wait.
func (t *Task) rouse() {
	t.phase = wakeful
	t.endWait(t.waiting)
}
