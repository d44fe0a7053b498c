// Package cancel says whether a task is cancelled, and why. Each task has a stack of scopes.
// A kill, a timeout or a context cancels one scope, and that reaches all the scopes inside
// it, as far as the next shield.
package cancel

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
)

// Owner is the task of a Stack.
type Owner interface {
	Now() time.Time
	Elapsed() time.Duration
	Reached(at time.Time) bool
	// SetCancelled is called under the stack's lock, from any goroutine, whenever the
	// task is cancelled or ceases to be.
	SetCancelled(cancelled bool)
}

// Stack is the scopes of one task. Unless they say otherwise, its methods are for that task.
type Stack struct {
	cancelled  atomic.Bool // cancelledScope() != nil; changes under mu
	killed     atomic.Bool
	announcing atomic.Int32 // cancellers that have settled contexts and not yet announced them
	contexts   int32        // how many Watched scopes the task is in
	owner      Owner

	lastFailed *Scope // the scope whose cause a call last failed with
	notes      *notes // nil until needed

	inherited context.Context // has the values of a task that is in no scope with any; may be nil

	mu    native.Mutex
	calls *Call  // innermost first
	top   *Scope // written only by the task
	root  Scope  // cancelled by Kill
}

// Init makes k the stack of owner.
func (k *Stack) Init(owner Owner) {
	k.owner = owner
	k.top = &k.root
	k.root.base = &k.root
}

// Cancelled reports, to any goroutine, whether a cancellation has arrived.
func (k *Stack) Cancelled() bool { return k.cancelled.Load() }

// Cancellation returns, to any goroutine, when the cancellation that applies arrived and its cause, if there is one.
func (k *Stack) Cancellation() (since time.Duration, cause error) {
	if !k.Cancelled() {
		return 0, nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if s := k.cancelledScope(); s != nil {
		return s.since, s.cause
	}
	return 0, nil
}

// Check is Cancelled, except that a context counts as soon as it has ended.
func (k *Stack) Check() bool {
	if k.contexts > 0 {
		k.checkContexts()
	}
	return k.cancelled.Load()
}

// Verdict returns why the task should stop, or nil. Unlike Check it reads the clock.
func (k *Stack) Verdict() error {
	if k.top == nil { // the zero Stack stands for a task that has never needed one
		return nil
	}
	if k.top.earliest != nil {
		k.CheckDeadlines()
	}
	if !k.Check() {
		return nil
	}
	return k.Cause(false)
}

// Empty reports whether no scope has been entered.
func (k *Stack) Empty() bool { return k.top == &k.root }

// InCleanUp reports whether the task is inside a shield of the program's own.
func (k *Stack) InCleanUp() bool { return k.top.inCleanUp }

// cancelledScope returns the scope whose cause applies, or nil. The outermost wins,
// since it has the most to unwind.
func (k *Stack) cancelledScope() *Scope { return k.top.base.outermost }

// Kill is Cancel for the whole stack.
func (k *Stack) Kill(cause error) (first error) {
	k.killed.Store(true)
	return k.Cancel(&k.root, cause)
}

// Killed reports, to any goroutine, whether Kill has been called. It takes no lock.
func (k *Stack) Killed() bool { return k.killed.Load() }

// Cancel cancels s, from any goroutine. The first cause sticks, and is returned.
func (k *Stack) Cancel(s *Scope, cause error) (first error) {
	k = k.lockHome(s)
	isNew := s.cause == nil && !s.left
	if s.cause == nil {
		s.cause = cause
		s.since = k.owner.Elapsed()
	}
	first = s.cause
	if isNew {
		k.tellCalls(s)
	}
	if s.left || s.withinCancelled() {
		k.mu.Unlock()
		return first
	}
	reached := k.settleContexts(s, first)
	s.base.outermost = s
	k.refresh() // under the lock, the task cannot move behind a shield meanwhile
	k.unlockAndAnnounce(reached)
	return first
}

// refresh tells the owner if it has been cancelled or has ceased to be. The caller holds k.mu.
func (k *Stack) refresh() {
	if now := k.cancelledScope() != nil; now != k.cancelled.Load() {
		// A park sets its status and then reads this flag. Under QEMU that read could overtake a Store.
		k.cancelled.Swap(now)
		k.owner.SetCancelled(now)
	}
}

// Cause returns why the task is cancelled, which it must be. By then its contexts
// are done, however slow a canceller on another goroutine is.
func (k *Stack) Cause(failsCall bool) error {
	k.mu.Lock()
	cancelled := k.cancelledScope()
	cause := cancelled.cause
	k.mu.Unlock()
	if failsCall {
		cancelled.delivered++
		k.lastFailed = cancelled
	}
	if k.announcing.Load() > 0 {
		for s := k.top; s != nil; s = s.outer() {
			s.context.announce()
		}
	}
	return cause
}

// Retract is for a call that was given a Cause and then succeeded after all. It keeps the
// cancelled scope from counting as having cut that call short. It ignores a scope that does
// not reach the caller, which can only have failed an earlier call.
func (k *Stack) Retract() {
	for s := k.top; s != nil; s = s.outer() {
		if s == k.lastFailed {
			s.delivered--
			k.lastFailed = nil
		}
	}
}

// Enter makes s the innermost scope, until Leave.
func (k *Stack) Enter(s *Scope) {
	k.mu.Lock()
	defer k.mu.Unlock()
	s.placeOn(k.top)
	k.top = s
	k.refresh()
}

// Leave ends s and its context, and reports whether that ended the task's cancellation.
func (k *Stack) Leave(s *Scope) (cancellationOver bool) {
	k = k.lockHome(s)
	k.popTo(s.parent)
	k.refresh()
	cancellationOver = s.cause != nil && !k.cancelled.Load()
	k.mu.Unlock()
	s.context.finish()
	return cancellationOver
}

// popTo takes off the scopes inside s. The caller holds k.mu.
func (k *Stack) popTo(s *Scope) {
	for k.top.depth > s.depth {
		k.top.takeOff()
		k.top = k.top.parent
	}
}

// End ends the context of a task that has ended.
func (k *Stack) End() { k.root.context.finish() }
