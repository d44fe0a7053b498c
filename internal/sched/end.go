package sched

import (
	"context"
	"fmt"
	"net"

	"github.com/greenhub/greenhub/internal/list"
)

// FollowsKill reports whether err is only what a kill commonly brings: the kill
// itself, a library's word that Context was done, or a socket that the killer
// closed before its victim could run.
func FollowsKill(err error) bool { return onlyOf(err, ErrKilled, context.Canceled, net.ErrClosed) }

// classify reports whether err is only a kill, and makes it match ErrKilled if
// it follows from one.
func (t *Task) classify(err error) (killed bool, outcome error) {
	if t.cancelled.Load() && FollowsKill(err) {
		return true, KillError(err)
	}
	return IsKill(err), err
}

func (t *Task) conclude(err error, killed bool) {
	if claimed := t.end(err); err != nil && !claimed && !killed {
		t.hub.Report(fmt.Errorf("%s: %w", t, err))
	}
}

func (t *Task) crash(cause *PanicError) {
	t.end(cause)
	switch h := t.hub; {
	case t == h.main: // its panic is Run's result
	case t.reporter && !h.stopsFor(cause):
		h.logError(fmt.Errorf("error handler: %w", cause))
	default:
		h.panicked(t.String(), cause)
	}
}

// end records the outcome and tells the watchers, in the order they came. It
// reports whether anyone will look at the outcome.
func (t *Task) end(err error) (claimed bool) {
	t.finishContext(&t.root)
	t.mu.Lock()
	t.err, t.fn, t.parent, t.Locals, t.Inherited = err, nil, nil, nil, nil
	t.endRank = t.hub.ended.Add(1)
	t.life.Store(dead)
	watchers := t.watchers
	t.watchers, claimed = list.List[watcher]{}, t.claims > 0
	t.mu.Unlock()

	for w := range watchers.All() {
		claimed = w.tell(t) || claimed
	}
	if err != nil && !claimed {
		t.mu.Lock()
		claimed = t.claims > 0 // a watcher may have claimed it just now
		t.mu.Unlock()
	}
	t.delist() // last, so that the hub outlives the start of t's links
	return claimed
}

// Kill cancels t for good, from any goroutine. It never switches.
func (t *Task) Kill(cause error) { t.abort(KillError(cause)) }

// abort is Kill with the very error that t's calls are to fail with.
func (t *Task) abort(err error) {
	err = t.cancel(&t.root, err)
	if !t.mustRun && t.life.CompareAndSwap(unstarted, killedUnstarted) {
		t.hub.timers.stop(&t.timer)
		t.end(err)
		t.hub.timersChanged()
	}
}

// Dead reports whether t has ended. Any goroutine may call it.
func (t *Task) Dead() bool { return t.life.Load() == dead }

// Err returns t's outcome, or nil while it lives. Any goroutine may call it.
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
