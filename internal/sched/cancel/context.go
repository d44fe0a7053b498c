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

// innermostUncancelled returns the innermost scope with that base which no cancellation
// has reached. The caller holds k.mu.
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

// Context returns a context that is done once the innermost scope is cancelled or
// left. A virtual deadline would mislead whoever compares it with the real time, so
// the context then has none.
func (k *Stack) Context(virtual bool) context.Context {
	s := k.top
	if s.context == nil { // only the task writes it
		c := k.newContext(virtual)
		k.mu.Lock()
		k.giveContext(s, c)
		k.mu.Unlock()
	}
	k.catchUp(s.context)
	return s.context.public()
}

// giveContext makes c the context of s, which the task is in. The caller holds k.mu.
func (k *Stack) giveContext(s *Scope, c *source) {
	s.context = c
	if cancelled := k.cancelledScope(); cancelled != nil {
		c.settle(cancelled.cause)
	}
}

// catchUp ends c, the context of a scope that the task is in, if the task should stop.
func (k *Stack) catchUp(c *source) {
	k.CheckDeadlines()
	if k.Check() {
		c.announce() // a canceller on another goroutine may not have done so yet
	}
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

// newContext returns a context with the task's values, and the earliest deadline that applies.
func (k *Stack) newContext(virtual bool) *source {
	c := &source{values: context.Background(), timer: k.realTimer(virtual)}
	if values := k.Values(); values != nil {
		c.values = values
	}
	if virtual {
		return c
	}
	if first := k.top.earliest; first != nil {
		c.deadline = first.Deadline
	}
	for s := range k.top.eachValued {
		deadline, ok := s.values.Deadline()
		sooner := ok && (c.deadline.IsZero() || deadline.Before(c.deadline))
		if sooner {
			c.deadline = deadline
		}
	}
	return c
}

// realTimer returns a timer that rings the first limit to expire, or nil if there is none. A context
// needs one, since the hub's own timer cannot ring while the hub is stalled.
func (k *Stack) realTimer(virtual bool) *time.Timer {
	first := k.top.earliest
	if virtual || first == nil {
		return nil
	}
	return native.AfterFunc(time.Until(first.Deadline), first.Ring)
}

// SetContext gives a task that has not started the values and deadline of a context that never ends.
func (k *Stack) SetContext(ctx context.Context) {
	k.root.values = ctx
	k.root.valued = &k.root
}

// Watched is a scope that a context cancels.
type Watched struct {
	Scope
	stack *Stack
}

// Watch returns a scope for ctx. The task must call Done before it leaves that.
func (k *Stack) Watch(ctx context.Context) *Watched {
	k.contexts++
	return &Watched{Scope{values: ctx, watched: true}, k}
}

// Done is told the error that came out of s. If the context of s ended with no other cause,
// Done notes that error, so that the task may return it without failing.
func (s *Watched) Done(err error) {
	k := s.stack.home(&s.Scope)
	k.contexts--
	cause := context.Cause(s.values)
	endedPlainly := cause == context.Canceled || fault.IsKill(cause) //nolint:errorlint // an error that wraps it is another cause
	if !endedPlainly {
		return
	}
	if !fault.FollowsKill(err) {
		k.mu.Lock()
		err = s.cause
		k.mu.Unlock()
	}
	if err != nil {
		const remembered = 8 // enough for clean-up under the same context, and a bound for a loop
		ends := k.note().contextEnds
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
