package sched

import (
	"context"
	"time"

	"github.com/greenhub/greenhub/internal/native"
)

// scopeContext turns a scope's cancellation into a context's.
//
// Package context lets us choose the error only through a real deadline, which
// a virtual clock cannot use. So scopeContext is a parent whose error we
// choose, and users get public, an ordinary child of it.
type scopeContext struct {
	context.Context // carries the values and the cause
	setCause        context.CancelCauseFunc
	deadline        time.Time
	public          context.Context
	release         context.CancelFunc
	cancelPublic    func()
	timer           *time.Timer

	// Set once, under Task.mu, before done is closed.
	cause, err error
	done       chan struct{}
}

func (c *scopeContext) Deadline() (time.Time, bool) { return c.deadline, !c.deadline.IsZero() }
func (c *scopeContext) Done() <-chan struct{}       { return c.done }

func (c *scopeContext) Err() error {
	select {
	case <-c.done:
		return c.err
	default:
		return nil
	}
}

// AfterFunc is how package context attaches public, with no goroutine.
func (c *scopeContext) AfterFunc(fn func()) (stop func() bool) {
	c.cancelPublic = fn
	return func() bool { return false }
}

// settle decides how the context ends; only the first call counts. The caller
// holds Task.mu, and calls announce once it has let go.
func (c *scopeContext) settle(cause error) {
	if c.cause != nil {
		return
	}
	c.cause, c.err = cause, context.Canceled
	if IsTimeout(cause) {
		c.err = context.DeadlineExceeded
	}
	close(c.done)
}

// announce makes public done, if c has settled. It accepts nil and may be
// repeated. It is apart from settle because package context takes locks.
func (c *scopeContext) announce() {
	if c == nil || c.Err() == nil {
		return
	}
	if c.timer != nil {
		c.timer.Stop()
	}
	c.setCause(c.cause)
	c.cancelPublic()
	c.release()
}

// settleContexts settles the contexts that a cancellation of s reaches, and
// returns them. The caller holds t.mu.
func (t *Task) settleContexts(s *scope, cause error) (reached []*scopeContext) {
	for inner := t.scope; inner != nil; inner = inner.parent {
		if inner.shield && inner != s {
			reached = reached[:0]
			continue
		}
		if inner.context != nil {
			reached = append(reached, inner.context)
		}
		if inner == s {
			for _, ctx := range reached {
				ctx.settle(cause)
			}
			return reached
		}
	}
	return nil // s has been left
}

// finishContext ends the context of s, a scope that t is done with.
func (t *Task) finishContext(s *scope) {
	if s.context == nil { // only t writes it
		return
	}
	t.mu.Lock()
	s.context.settle(context.Canceled)
	t.mu.Unlock()
	s.context.announce()
}

// Context returns a context that is done once t's innermost scope is cancelled
// or left.
func (t *Task) Context() context.Context {
	if t == nil || t.kind == callback && t.scope == &t.root {
		return context.Background()
	}
	s := t.scope
	if s.context == nil { // only t writes it
		c := t.newScopeContext()
		t.mu.Lock()
		s.context = c
		if cancelled := t.cancelledScope(); cancelled != nil {
			c.settle(cancelled.cause)
		}
		t.mu.Unlock()
	}
	_ = t.Cancelled() // brings the context up to date with the clock and with other contexts
	return s.context.public
}

func (t *Task) newScopeContext() *scopeContext {
	c := &scopeContext{done: make(chan struct{})}
	c.Context, c.setCause = context.WithCancelCause(t.scope.contextValues())

	var first *timeLimit
	for s := t.scope; s != nil; s = s.outer() {
		if s.limit != nil && (first == nil || s.limit.deadline.Before(first.deadline)) {
			first = s.limit
		}
	}
	// A deadline in virtual time would mislead whoever compares it with the real one.
	if t.hub == nil || t.hub.config.Clock == nil {
		c.deadline = t.scope.contextDeadline()
		if first != nil {
			// The hub's own timer cannot ring while the hub is stalled.
			c.timer = native.AfterFunc(time.Until(first.deadline), first.ring)
		}
	}
	c.public, c.release = context.WithCancel(c)
	return c
}

// contextValues returns the values of the innermost context given to a scope.
func (s *scope) contextValues() context.Context {
	for ; s != nil; s = s.parent {
		if s.values != nil {
			return context.WithoutCancel(s.values)
		}
	}
	return context.Background()
}

// contextDeadline returns the earliest deadline that applies inside s, or zero.
func (s *scope) contextDeadline() (earliest time.Time) {
	for ; s != nil; s = s.outer() {
		var deadline time.Time
		if s.limit != nil {
			deadline = s.limit.deadline
		} else if s.values != nil {
			deadline, _ = s.values.Deadline()
		}
		if !deadline.IsZero() && (earliest.IsZero() || deadline.Before(earliest)) {
			earliest = deadline
		}
	}
	return earliest
}
