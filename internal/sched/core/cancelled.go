package core

import "time"

// This file holds what an observer can learn of a greenlet's cancellation, from any goroutine.

// Cancellation returns since when t has been cancelled, on its hub's clock, and why.
// The cause is nil if t is not cancelled.
func (t *Task) Cancellation() (since time.Time, cause error) {
	elapsed, cause := t.readExtras().scopes.Cancellation()
	if cause == nil || t.Dead() {
		return time.Time{}, nil
	}
	return t.hub.epoch.Add(elapsed), cause
}

// AnnounceCancellation tells the observer if t is cancelled, unless it is watching t already.
// A baton whose greenlets wait natively calls it from CancellationChanged.
func (t *Task) AnnounceCancellation() {
	x := t.readExtras()
	if !x.scopes.Cancelled() {
		if x.waitedAgain.Load() {
			x.waitedAgain.Store(false)
		}
		return
	}
	if t == &t.hub.callbacks {
		return
	}
	alreadyWatched := x.watched.Swap(true)
	if !alreadyWatched {
		t.hub.observer.Cancelled(t)
	}
}

// MarkedCancelled reports whether a cancellation has reached t. It takes no lock, and looks
// at neither the clock nor a context.
func (t *Task) MarkedCancelled() bool { return t.readExtras().scopes.Cancelled() }

// WaitedAgain reports whether t has begun a native wait since it was cancelled.
func (t *Task) WaitedAgain() bool { return t.readExtras().waitedAgain.Load() }

// InAbortableCall reports whether t is in a call of the standard library's that a cancellation
// ends, though perhaps not at once.
func (t *Task) InAbortableCall() bool {
	return t.readExtras().scopes.Cancelled() && t.readExtras().scopes.InCall()
}

// Recheck is Cancellation for an observer that has been told of one. If that cancellation
// is over, the observer will be told of the next.
func (t *Task) Recheck() (since time.Time, cause error) {
	since, cause = t.Cancellation()
	if cause == nil && !t.Dead() {
		t.readExtras().watched.Store(false)
		t.AnnounceCancellation() // one may have come meanwhile
	}
	return since, cause
}
