package core

import "github.com/greenhub/greenhub/internal/sched/fault"

// end records the outcome and tells the watchers, in the order they came.
func (t *Task) end(err error, notAFailure bool) {
	if t.Dead() { // it was halted, and has now unwound
		t.Discard()
		return
	}
	if x := t.optional.Load(); x != nil {
		x.scopes.End()
		x.values = Values{}
	}
	if above := t.ancestor(); above != t.parent.Load() {
		t.parent.Store(above) // so that a chain of dead ancestors is not kept in memory
	}
	t.mu.Lock()
	t.err = err
	t.notAFailure = notAFailure
	t.fn = nil
	t.endRank = t.hub.ended.Add(1)
	t.life.Store(dead)
	t.mu.Unlock()
	t.tellWatchers()
}

// tellWatchers tells each watcher of t's end, and then takes t out of its hub. It needs
// no lock, since nobody else changes the watchers of a dead task.
func (t *Task) tellWatchers() {
	told := false
	defer func() {
		if !told { // one of them called runtime.Goexit
			t.tellWatchers()
		}
	}()
	for next := t.watchers.Front(); next != nil; next = t.watchers.Front() {
		t.watchers.Remove(next)
		next.Value.Ended(t)
	}
	told = true
	if t.Failure() != nil {
		t.publishFailure()
	}
	if !t.halted {
		t.delist() // this comes last, so that the hub cannot end before t's links have started
	}
}

// Kill cancels t for good. It never switches. Any goroutine may call it, and likewise
// the methods below, except for Halt and Discard.
func (t *Task) Kill(cause error) { t.Abort(fault.KillError(cause)) }

// Abort is Kill with the very error that t's calls are to fail with.
func (t *Task) Abort(err error) {
	if killed := t.readExtras().killed; killed != nil {
		killed(err)
	}
	err = t.extras().scopes.Kill(err)
	neverRuns := !t.mustRun && t.life.CompareAndSwap(unstarted, killedUnstarted)
	if neverRuns {
		t.hub.timers.Stop(&t.extras().timer)
		t.end(err, true)
		t.hub.timersChanged()
	}
}

// Halt is Kill for a task whose Site is down, and ends it for everyone else at once.
// It reports whether t has yet to unwind, for which the hub keeps it until Discard.
func (t *Task) Halt() bool {
	t.mustRun = false
	t.helper = true
	t.SuppressReport()
	t.Kill(nil)
	if !t.Dead() {
		t.halted = true
		t.end(fault.ErrKilled, true)
	}
	return t.halted
}

// Discard forgets a halted task.
func (t *Task) Discard() {
	t.halted = false
	t.wait.Store(cancelled) // so that not even a shielded wait is handed anything
	t.delist()
}

// Dead reports whether t has ended.
func (t *Task) Dead() bool { return t.life.Load() == dead }

// Err returns t's outcome, or nil while it lives, without keeping it from the error handler.
func (t *Task) Err() error {
	if !t.Dead() {
		return nil
	}
	return t.err
}

// EndRank returns n if t was the nth greenlet of its hub to end, and 0 if t
// lives or is nil.
func (t *Task) EndRank() uint64 {
	if t == nil || !t.Dead() {
		return 0
	}
	return t.endRank
}
