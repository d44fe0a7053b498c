package cancel

import (
	"context"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// settleContexts settles the contexts that a cancellation of s is the first to reach,
// and returns them. The caller holds k.mu.
func (k *Stack) settleContexts(s *Scope, cause error) (reached []*source) {
	if s.left || s.withinCancelled() {
		return nil
	}
	for inner := k.innermostUncancelled(s.base); inner != s.parent; inner = inner.parent {
		if inner.context != nil {
			inner.context.settle(cause)
			reached = append(reached, inner.context)
		}
	}
	return reached
}

// innermostUncancelled returns that of the scopes on base. The caller holds k.mu.
func (k *Stack) innermostUncancelled(base *Scope) *Scope {
	if base.outermost != nil {
		return base.outermost.parent
	}
	s := k.top
	for s.base != base {
		s = s.base.parent
	}
	return s
}

// unlockAndAnnounce releases k.mu, under which the contexts were settled, and ends them.
func (k *Stack) unlockAndAnnounce(settled []*source) {
	k.announcing.Add(1)
	defer k.announcing.Add(-1)
	k.mu.Unlock()
	for _, ctx := range settled {
		ctx.announce()
	}
}

// finishContext ends the context of s, a scope that the task is done with.
func (k *Stack) finishContext(s *Scope) {
	if s.context == nil { // only the task writes it
		return
	}
	k.mu.Lock()
	s.context.settle(context.Canceled)
	k.mu.Unlock()
	s.context.announce()
}

// Context returns a context that is done once the innermost scope is cancelled or
// left. A virtual deadline would mislead whoever compares it with the real time, so
// the context then has none.
func (k *Stack) Context(virtual bool) context.Context {
	s := k.top
	if s.context == nil { // only the task writes it
		c := k.newContext(virtual)
		k.mu.Lock()
		s.context = c
		if cancelled := k.cancelledScope(); cancelled != nil {
			c.settle(cancelled.cause)
		}
		k.mu.Unlock()
	}
	k.CheckDeadlines()
	if k.Check() {
		s.context.announce() // however slow a canceller on another goroutine is
	}
	return s.context.child
}

// Values returns the context whose values the task's own have, or nil: the innermost that was
// given to a scope, or else the one that the task inherited.
func (k *Stack) Values() context.Context {
	if k.top != nil && k.top.valued != nil {
		return k.top.valued.values
	}
	return k.inherited
}

// Inherit gives a task that has not started the values of ctx, and nothing else of it.
func (k *Stack) Inherit(ctx context.Context) { k.inherited = ctx }

// newContext has the task's values, and the earliest deadline that applies.
func (k *Stack) newContext(virtual bool) *source {
	values := context.Background()
	if source := k.Values(); source != nil {
		values = context.WithoutCancel(source)
	}
	if virtual {
		return newSource(values, time.Time{})
	}
	var earliest time.Time
	first := k.top.earliest
	if first != nil {
		earliest = first.Deadline
	}
	for s := range k.top.eachValued {
		deadline, ok := s.values.Deadline()
		if ok && (earliest.IsZero() || deadline.Before(earliest)) {
			earliest = deadline
		}
	}
	c := newSource(values, earliest)
	if first != nil { // the hub's own timer cannot ring while the hub is stalled
		c.timer = native.AfterFunc(time.Until(first.Deadline), first.Ring)
	}
	return c
}

// SetContext gives a task that has not started the values and deadline of a context that never ends.
func (k *Stack) SetContext(ctx context.Context) {
	k.root.values, k.root.valued = ctx, &k.root
}

// Watched is a scope that a context cancels.
type Watched struct {
	Scope
	stack *Stack
}

// Watch returns a scope for ctx. The task must call Done before it leaves that.
func (k *Stack) Watch(ctx context.Context) *Watched {
	k.contexts++
	return &Watched{Scope{values: ctx}, k}
}

// Done lets the task return, without failing, what s brought if its context ended
// with no other cause. err is what came out of s.
func (s *Watched) Done(err error) {
	k := s.stack.home(&s.Scope)
	k.contexts--
	if cause := context.Cause(s.values); cause != context.Canceled && !fault.IsKill(cause) { //nolint:errorlint // one that wraps it is another cause
		return
	}
	if !fault.FollowsKill(err) {
		k.mu.Lock()
		err = s.cause
		k.mu.Unlock()
	}
	if ends := k.note().contextEnds; err != nil {
		const remembered = 8 // enough for clean-up under the same context, and a bound for a loop
		k.notes.contextEnds = append(ends[max(0, len(ends)-remembered):], err)
	}
}

// Context returns the context that cancels s. Any goroutine may call it, and the two below.
func (s *Watched) Context() context.Context { return s.values }

// Check cancels s if its context has ended.
func (s *Watched) Check() { s.stack.checkContext(&s.Scope) }

// EndContexts is the part of Check that wakes no greenlet, for a context that has ended.
func (s *Watched) EndContexts() {
	cause := fault.OfContext(s.values)
	k := s.stack.lockHome(&s.Scope)
	k.unlockAndAnnounce(k.settleContexts(&s.Scope, cause))
}

func (k *Stack) checkContexts() {
	for s := range k.top.eachValued {
		k.checkContext(s)
	}
}

func (k *Stack) checkContext(s *Scope) {
	if s.values.Err() != nil {
		_ = k.Cancel(s, fault.OfContext(s.values))
	}
}
