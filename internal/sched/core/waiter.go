package core

import (
	"math"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Task.wait holds a generation and, in its low bits, one of these. A wait is
// settled by the one compare-and-swap that takes it to woken or beyond, and
// whoever takes it there from parked or shielded must schedule the task.
const (
	armed    uint64 = iota // made, but not parked yet
	parked                 // a Wake, a cancellation or a deadline may settle it
	shielded               // only a Wake may settle it
	woken
	cancelled
	expired

	statusMask     = 7
	nextGeneration = statusMask + 1
)

// WaitKind says who can end a wait, and what cannot.
type WaitKind uint8

// The kinds, which may be combined.
const (
	Inside   WaitKind = 0         // only the hub's own greenlets, so the wait counts towards a deadlock
	Outside  WaitKind = 1 << iota // the outside world too
	Work                          // a goroutine, which needs real time: a virtual clock stands still for it
	Shielded                      // no cancellation or deadline ends it; in a callback, the park panics
	Switch                        // others run first even if the wait is over already
	Pause                         // its deadline is what it waits for, and no timeout

	suspended // always set in Task.waiting, so that an Inside wait is not zero there
	timed     // set in Task.waiting if the task's timer is set
)

// forever is the deadline of a park that has none.
const forever = time.Duration(math.MaxInt64)

// Waiter is one wait of one task. Making another voids it.
type Waiter struct {
	task       *Task
	generation uint64
}

// NewWaiter begins a wait.
func (t *Task) NewWaiter() Waiter {
	if t == nil {
		t = newGuest()
	} else if t.kind == callback && t.hub != nil {
		t = &t.hub.callbacks // under AsCallback, t may have begun a wait of its own
	}
	generation := t.wait.Load()&^statusMask + nextGeneration
	t.wait.Store(generation + armed)
	return Waiter{t, generation}
}

// Wake ends the wait, from any goroutine, and reports whether it was the one
// to do so. It never blocks or switches.
func (w Waiter) Wake() bool {
	if w.task == nil || w.Abandoned() {
		return false
	}
	for {
		state := w.task.wait.Load()
		status := state & statusMask
		if state-status != w.generation || status >= woken {
			return false
		}
		if w.task.wait.CompareAndSwap(state, w.generation+woken) {
			if status != armed {
				w.task.schedule()
			}
			return true
		}
	}
}

// Abandoned reports whether w's task will never run again, and so must be given nothing.
func (w Waiter) Abandoned() bool {
	h := w.task.Hub()
	return h != nil && h.shutdown.abandoned.Load()
}

// interrupt settles whatever wait t is parked in, unless it is shielded.
func (t *Task) interrupt(outcome uint64) {
	state := t.wait.Load()
	settled := state&statusMask == parked && t.wait.CompareAndSwap(state, state-parked+outcome)
	if settled {
		t.schedule()
	}
}

// schedule lets t go on, once its wait is settled.
func (t *Task) schedule() {
	if t.hub == nil {
		t.carrier.(chan struct{}) <- struct{}{}
	} else {
		t.hub.enqueue(Job{Task: t})
	}
}

// Park waits for Wake. If the task is cancelled first it returns the cause, and at a
// deadline on the task's clock, unless that is zero, a bare os.ErrDeadlineExceeded.
func (w Waiter) Park(reason string, kind WaitKind, deadline time.Time) error {
	if w.enter(reason, kind, w.task.Hub().parkDeadline(deadline)) {
		w.task.hub.baton.Suspend(w.task)
	}
	return w.task.outcome(kind)
}

// parkDeadline converts a deadline for enter.
func (h *Hub) parkDeadline(deadline time.Time) time.Duration {
	if deadline.IsZero() {
		return forever
	}
	return h.instant(deadline)
}

// enter is the first half of a park that lasts until when, which is an instant of the hub's or,
// for a guest, a duration. It reports whether the caller must suspend the task. It does not do
// that itself, so that its frame is no part of a parked greenlet's stack.
func (w Waiter) enter(reason string, kind WaitKind, when time.Duration) (suspend bool) {
	t := w.begin(reason, kind)
	status := parked
	mustFail := t.kind == callback || t.readExtras().scopes.Check() && kind&Shielded == 0
	if mustFail {
		status = cancelled
	} else if kind&Shielded != 0 {
		status = shielded
	}
	if !t.wait.CompareAndSwap(w.generation+armed, w.generation+status) { // it has been woken already
		if kind&Switch != 0 {
			t.GiveWay()
		}
		return false
	}
	if status == cancelled {
		return false
	}
	if t.readExtras().scopes.Cancelled() {
		t.interrupt(cancelled) // the canceller came too early to see us parked
	}
	if status != shielded {
		t.lastCallFailed = false
	}
	if t.hub == nil {
		w.block(when)
		return false
	}
	t.hub.idle.count(kind, 1)
	t.waiting = kind | suspended
	if when != forever {
		t.waiting |= timed
		timer := &t.extras().timer
		timer.Timeout = kind&Pause == 0
		t.hub.timers.Set(timer, when)
	}
	return true
}

// endWait undoes what enter did.
func (t *Task) endWait(kind WaitKind) {
	if was := t.waiting; was != 0 {
		t.waiting = 0
		t.hub.idle.count(kind, -1)
		t.noticeName()
		if was&timed != 0 {
			t.hub.timers.Stop(&t.extras().timer)
		}
	}
}

// outcome is the second half of a park, and says how the wait ended.
func (t *Task) outcome(kind WaitKind) error {
	t.endWait(kind)
	switch status := t.wait.Load() & statusMask; {
	case status == woken:
		return nil
	case status == expired:
		return os.ErrDeadlineExceeded
	case t.kind != callback:
		return t.fail()
	case kind&Shielded != 0:
		panic(fault.ErrCannotBlock)
	}
	return fault.ErrCannotBlock
}

// WaitsOutside tells a baton whether the wait that it suspends t in is an Outside one.
func (t *Task) WaitsOutside() bool { return t.waiting&Outside != 0 }

// begin checks that w may be parked, and notes what for.
func (w Waiter) begin(reason string, kind WaitKind) *Task {
	t := w.task
	if t == nil {
		panic("hub: Park on a zero Waiter; make one with NewWaiter")
	}
	if state := t.wait.Load(); state != w.generation+armed && state != w.generation+woken {
		panic("hub: Park on a used Waiter; call NewWaiter for each wait, and do not block between the two")
	}
	if t.reason != reason {
		t.mu.Lock()
		t.reason = reason
		t.forWork = kind&Work != 0
		t.mu.Unlock()
	}
	if t.hub != nil {
		t.parkedAt = t.hub.lastClockRead // before a dump can see it parked
	}
	return t
}

// block is a guest's way to wait, for at most d.
func (w Waiter) block(d time.Duration) {
	t := w.task
	if d != forever {
		timer := native.AfterFunc(d, func() {
			if t.wait.CompareAndSwap(w.generation+parked, w.generation+expired) {
				t.schedule()
			}
		})
		defer timer.Stop()
	}
	<-t.carrier.(chan struct{})
}

// BelongsToCaller reports whether the caller could be the one who made w.
func (w Waiter) BelongsToCaller() bool {
	h := w.task.Hub()
	switch {
	case h == nil:
		return w.task == nil || CurrentHub() == nil
	case !h.Held():
		return false
	case w.task == &h.callbacks:
		return h.running.InCallback()
	}
	return w.task == h.running
}
