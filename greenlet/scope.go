package greenlet

import (
	"slices"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Scope calls fn with a new group, and returns once fn has returned and every
// member has ended: children never outlive it, even if fn panics.
//
// The first failure, a member's or fn's, kills the members, and makes fn's
// blocking calls fail with [ErrKilled]. Scope returns that failure, joined with
// any that follow; a member that is merely killed has not failed. If the caller
// is killed or timed out, Scope kills the members, waits for them all the same,
// and returns the cancellation. A greenlet that is added after a failure, or
// after Scope has returned, is killed at once. If fn panics, the members' failures
// go to the hub's error handler.
func Scope(fn func(*Group) error) error {
	checkFunc("Scope", fn != nil)
	gr := new(Group)
	return gr.scope(func() error { return fn(gr) })
}

// LimitedScope is [Scope] with at most limit members at a time: its group is a
// [Pool], whose Spawn parks while all slots are taken. After a failure, or once
// LimitedScope has returned, Spawn fails. It panics unless limit is positive.
func LimitedScope(limit int, fn func(*Pool) error) error {
	checkFunc("LimitedScope", fn != nil)
	p := NewPool(limit)
	return p.group.scope(func() error { return fn(p) })
}

func (gr *Group) scope(fn func() error) error {
	if core.Current().InCallback() {
		return fault.ErrCannotBlock
	}
	defer gr.unclaimFailures() // for the error handler, if fn panics
	var earlier int            // how many members had failed when fn returned
	own := core.WithCancel(func(cancel func(error)) (err error) {
		var failing atomic.Bool
		gr.failed = func(failure error) {
			if !failing.Swap(true) {
				gr.killAll(failure, true)
				cancel(fault.KillError(failure))
			}
		}
		defer func() { gr.killAndWait(err) }()
		err = fn()
		if err == nil {
			err = gr.waitEmpty("Scope")
		}
		earlier = len(gr.failuresSoFar())
		return err
	})

	gr.mu.Lock()
	failures := gr.takeFailures()
	gr.mu.Unlock()
	addsNothing := own == nil || earlier > 0 && fault.FollowsKill(own)
	if addsNothing {
		return joinErrors(failures)
	}
	// fn may be passing on a failure that it had from Join.
	passedOn := func(failure error) bool { return fault.Carries(own, failure) }
	before := slices.DeleteFunc(slices.Clone(failures[:earlier]), passedOn)
	return joinErrors(slices.Concat(before, []error{own}, failures[earlier:]))
}

// killAndWait kills the members and any that come later, and waits for their end.
func (gr *Group) killAndWait(cause error) {
	gr.Remove(Current()) // which would otherwise wait for itself
	gr.killAll(cause, true)
	_ = core.Shield(func() error { return gr.waitEmpty("Scope") }) // cannot fail behind a shield
}

// waitEmpty is Join without the failures.
func (gr *Group) waitEmpty(reason string) (cancellation error) {
	caller := Current()
	gr.mu.Lock()
	defer gr.mu.Unlock()
	if gr.member(caller) != nil {
		panic("greenlet: a Scope's caller is in its group, and would wait for its own end; add only other greenlets")
	}
	for cancellation == nil && gr.occupied() > 0 {
		_, cancellation = gr.joiners.Wait(&gr.mu, reason, gr.waitKind(), nil)
	}
	return cancellation
}

func (gr *Group) failuresSoFar() []error {
	gr.mu.Lock()
	defer gr.mu.Unlock()
	return gr.listFailures()
}

// unclaimFailures leaves to the error handler what Scope has not returned.
func (gr *Group) unclaimFailures() {
	gr.mu.Lock()
	defer gr.mu.Unlock()
	for _, t := range gr.failures {
		t.Unclaim()
	}
	gr.scopeReturned = true
}
