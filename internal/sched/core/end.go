package core

import "github.com/greenhub/greenhub/internal/sched/fault"

// end records the outcome and tells the watchers, in the order they came.
func (t *Task) end(err error, excused bool) {
	if t.Dead() { // it was halted, and has now unwound
		t.Discard()
		return
	}
	if x := t.rare.Load(); x != nil {
		x.scopes.End()
		x.values = Values{}
	}
	if above := t.ancestor(); above != t.parent.Load() {
		t.parent.Store(above) // so that no chain of the dead is kept
	}
	t.mu.Lock()
	t.err, t.excused, t.fn = err, excused, nil
	t.endRank = t.hub.ended.Add(1)
	t.life.Store(dead)
	t.mu.Unlock()
	t.tellWatchers()
}

// tellWatchers needs no lock, since the watchers of a dead task never change.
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
		t.delist() // last, so that the hub outlives the start of t's links
	}
}

// Kill cancels t for good. It never switches. Any goroutine may call it, and all below but Halt and Discard.
func (t *Task) Kill(cause error) { t.Abort(fault.KillError(cause)) }

// Abort is Kill with the very error that t's calls are to fail with.
func (t *Task) Abort(err error) {
	if killed := t.peek().killed; killed != nil {
		killed(err)
	}
	err = t.extras().scopes.Kill(err)
	if !t.mustRun && t.life.CompareAndSwap(unstarted, killedUnstarted) {
		t.hub.timers.Stop(&t.extras().timer)
		t.end(err, true)
		t.hub.timersChanged()
	}
}

// Halt is Kill for a task whose Site is down, and ends it for everyone else at once.
// It reports whether t has yet to unwind, for which the hub keeps it until Discard.
func (t *Task) Halt() bool {
	t.mustRun, t.helper = false, true
	t.SuppressReport()
	if t.Kill(nil); !t.Dead() {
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

// Err returns t's outcome, or nil while it lives, without taking it.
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
