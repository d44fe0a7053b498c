package sched

import (
	"math"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/native"
)

// Task.wait holds a generation and, in its low bits, one of these. A wait is
// settled by the one compare-and-swap that takes it to woken or beyond, and
// whoever takes it there from parked or shielded must schedule the task.
const (
	armed    uint64 = iota // made, but not parked yet
	parked                 // a Wake, a cancellation or a deadline may settle it
	shielded               // only a Wake may
	woken
	cancelled
	expired

	statusMask     = 7
	nextGeneration = statusMask + 1
)

// forever is the timeout of a park that has none.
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
	return h != nil && h.abandoned.Load()
}

// interrupt settles whatever wait t is parked in, unless it is shielded.
func (t *Task) interrupt(outcome uint64) {
	state := t.wait.Load()
	if state&statusMask == parked && t.wait.CompareAndSwap(state, state-parked+outcome) {
		t.schedule()
	}
}

func (t *Task) schedule() {
	if t.hub == nil {
		t.gate <- struct{}{}
	} else {
		t.hub.enqueue(job{task: t})
	}
}

// Park waits for Wake. If the task is cancelled first, Park calls abort, if
// any, and returns the cause.
func (w Waiter) Park(reason string, abort func()) error {
	_, err := w.park(reason, forever, abort)
	return err
}

// ParkUntil is Park with a deadline on the task's clock; zero means none. When
// that passes, it returns os.ErrDeadlineExceeded.
func (w Waiter) ParkUntil(reason string, deadline time.Time) error {
	when := forever
	switch h := w.task.hub; {
	case deadline.IsZero():
	case h == nil:
		when = time.Until(deadline)
	default:
		when = h.instant(deadline)
	}
	timedOut, err := w.park(reason, when, nil)
	if timedOut {
		return os.ErrDeadlineExceeded
	}
	return err
}

// ParkIO is ParkUntil for a wait that the outside world may end, and which is
// therefore no deadlock.
func (w Waiter) ParkIO(reason string, deadline time.Time) error {
	h := w.task.hub
	if h == nil {
		return w.ParkUntil(reason, deadline)
	}
	h.idle.expecting++
	err := w.ParkUntil(reason, deadline)
	h.idle.expecting--
	return err
}

// ParkForWork is ParkIO for a wait that a goroutine ends, which needs real time
// to do so. A virtual clock stands still for it, as it does for Detach.
func (w Waiter) ParkForWork(reason string, deadline time.Time) error {
	if h := w.task.hub; h != nil {
		h.idle.working++
		defer func() { h.idle.working-- }()
	}
	return w.ParkUntil(reason, deadline)
}

// ParkShielded waits for Wake, whatever cancellation comes. It reports whether
// it had to: a Wake may have come first.
func (w Waiter) ParkShielded(reason string) (waited bool) {
	t := w.owner(reason)
	if t.kind == callback && w.advance(cancelled) {
		panic(ErrCannotBlock)
	}
	if !w.advance(shielded) {
		return false
	}
	t.suspend()
	t.refreshLabel()
	return true
}

// park waits until when: an instant of the hub's, or for a guest a duration.
func (w Waiter) park(reason string, when time.Duration, abort func()) (timedOut bool, err error) {
	t := w.owner(reason)
	t.checkContexts()
	refused := t.kind == callback || t.cancelled.Load()
	switch {
	case refused && w.advance(cancelled):
	case refused || !w.advance(parked):
		return false, nil // woken already
	default:
		if t.cancelled.Load() {
			t.interrupt(cancelled) // the canceller came too early to see us parked
		}
		if when == forever {
			t.suspend()
		} else {
			w.suspendUntil(when)
		}
		t.failed = false
		t.refreshLabel()
		if status := t.wait.Load() & statusMask; status != cancelled {
			return status == expired, nil
		}
	}
	if abort != nil {
		abort()
	}
	if t.kind == callback {
		return false, ErrCannotBlock
	}
	return false, t.fail()
}

// owner checks that w may be parked, and notes what for and when.
func (w Waiter) owner(reason string) *Task {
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
		t.mu.Unlock()
	}
	if t.hub != nil {
		t.parkedAt = t.hub.seenAt
	}
	return t
}

// advance moves w on from armed. It fails only if w has been woken.
func (w Waiter) advance(status uint64) bool {
	return w.task.wait.CompareAndSwap(w.generation+armed, w.generation+status)
}

func (w Waiter) suspendUntil(when time.Duration) {
	t := w.task
	if t.hub != nil {
		t.hub.timers.set(&t.timer, when)
		t.suspend()
		t.hub.timers.stop(&t.timer)
		return
	}
	timer := native.AfterFunc(when, func() {
		if t.wait.CompareAndSwap(w.generation+parked, w.generation+expired) {
			t.schedule()
		}
	})
	t.suspend()
	timer.Stop()
}

// suspend returns once t has been scheduled and its turn has come.
func (t *Task) suspend() {
	if t.hub == nil {
		<-t.gate
		return
	}
	t.ioStreak = 0
	t.hub.baton.suspend(t)
}

// BelongsToCaller reports whether the caller could be the one who made w.
func (w Waiter) BelongsToCaller() bool {
	if h := w.task.Hub(); h != nil {
		return h.held() && h.running == w.task
	}
	return w.task == nil || !InHub()
}
