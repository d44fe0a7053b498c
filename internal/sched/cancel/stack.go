// Package cancel says whether a task is cancelled, and why: its stack of scopes, which
// kills, timeouts and contexts cancel and shields interrupt.
package cancel

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/fault"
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
	contexts   int32        // the Watched scopes that it is in
	owner      Owner

	lastFailed *Scope // whose cause a call last failed with
	notes      *notes // nil until needed

	inherited context.Context // has the values of a task that is in no scope with any; may be nil

	mu    native.Mutex
	calls *Call  // innermost first
	top   *Scope // written only by the task
	root  Scope  // cancelled by Kill
}

// notes is what Classify needs to know of a task's past.
type notes struct {
	contextEnds []error // what its last few contexts to end with no other cause brought
	taken       error   // the last failure of another greenlet's that it was given
}

func (k *Stack) note() *notes {
	if k.notes == nil {
		k.notes = new(notes)
	}
	return k.notes
}

// NoteTaken keeps a failure that the task passes on from being taken for its own kill.
func (k *Stack) NoteTaken(failure error) { k.note().taken = failure }

// Init makes k the stack of owner.
func (k *Stack) Init(owner Owner) {
	k.owner, k.top = owner, &k.root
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
	isNews := s.cause == nil && !s.left
	if s.cause == nil {
		s.cause, s.since = cause, k.owner.Elapsed()
	}
	first = s.cause
	if isNews {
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

func (k *Stack) refresh() {
	if now := k.cancelledScope() != nil; now != k.cancelled.Load() {
		k.cancelled.Swap(now) // a park sets its status and then reads this; under QEMU that could overtake a Store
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

// Retract takes back the last Cause that failed a call, if that call succeeded after
// all, so that its scope does not count as having cut anything short. A scope that does
// not reach the caller can only have failed an earlier call.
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
func (k *Stack) Leave(s *Scope) (relieved bool) {
	k = k.lockHome(s)
	k.popTo(s.parent)
	k.refresh()
	relieved = s.cause != nil && !k.cancelled.Load()
	k.mu.Unlock()
	k.finishContext(s)
	return relieved
}

// popTo takes off the scopes inside s. The caller holds k.mu.
func (k *Stack) popTo(s *Scope) {
	for k.top.depth > s.depth {
		k.top.takeOff()
		k.top = k.top.parent
	}
}

// End ends the context of a task that has ended.
func (k *Stack) End() { k.finishContext(&k.root) }

// Classify reports whether err, the task's result, is no failure: its own kill, which
// it is then made to match, or the plain end of a context of its own.
func (k *Stack) Classify(err error) (excused bool, outcome error) {
	past := cmp.Or(k.notes, &notes{})
	if k.cancelled.Load() && fault.FollowsKill(err) && (past.taken == nil || !fault.Carries(err, past.taken)) {
		return true, fault.KillError(err)
	}
	return len(past.contextEnds) > 0 && fault.OnlyOf(err, past.contextEnds...), err
}
