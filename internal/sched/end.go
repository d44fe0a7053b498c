package sched

import (
	"context"
	"fmt"
	"net"
)

// FollowsKill reports whether err is only what a kill commonly brings: the kill
// itself, a library's word that Context was done, or a socket that the killer
// closed before its victim could run.
func FollowsKill(err error) bool { return onlyOf(err, ErrKilled, context.Canceled, net.ErrClosed) }

// classify reports whether err is no failure: t's own kill, which it is then made
// to match, or the plain end of a context of t's.
func (t *Task) classify(err error) (excused bool, outcome error) {
	if t.cancelled.Load() && FollowsKill(err) {
		return true, KillError(err)
	}
	return t.contextEnd != nil && onlyOf(err, t.contextEnd), err
}

func (t *Task) crash(cause *PanicError) {
	h := t.hub
	fatal := t != h.main && h.stopsFor(cause)
	if fatal || t.reporter {
		t.Dismiss()
	}
	t.end(cause, false)
	switch {
	case fatal:
		h.panicked(t.String(), cause)
	case t.reporter: // a handler's own failure is logged, not handed back to it for ever
		h.logError(fmt.Errorf("error handler: %w", cause))
	}
}

// end records the outcome and tells the watchers, in the order they came.
func (t *Task) end(err error, excused bool) {
	t.finishContext(&t.root)
	t.parent.Store(t.ancestor()) // so that no chain of the dead is kept
	t.mu.Lock()
	t.err, t.excused, t.fn, t.Locals, t.Inherited = err, excused, nil, nil, nil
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
		next.Value.tell(t)
	}
	told = true
	if t.Failure() != nil {
		t.publishFailure()
	}
	t.delist() // last, so that the hub outlives the start of t's links
}

// Kill cancels t for good, from any goroutine. It never switches.
func (t *Task) Kill(cause error) { t.abort(KillError(cause)) }

// abort is Kill with the very error that t's calls are to fail with.
func (t *Task) abort(err error) {
	err = t.cancel(&t.root, err)
	if !t.mustRun && t.life.CompareAndSwap(unstarted, killedUnstarted) {
		t.hub.timers.stop(&t.timer)
		t.end(err, true)
		t.hub.timersChanged()
	}
}

// Dead reports whether t has ended. Any goroutine may call it.
func (t *Task) Dead() bool { return t.life.Load() == dead }

// Err returns t's outcome, or nil while it lives, without taking it. Any goroutine may call it.
func (t *Task) Err() error {
	if !t.Dead() {
		return nil
	}
	return t.err
}

// EndRank returns n if t was the nth greenlet of its hub to end, and 0 if t
// lives or is nil. Any goroutine may call it.
func (t *Task) EndRank() uint64 {
	if t == nil || !t.Dead() {
		return 0
	}
	return t.endRank
}
