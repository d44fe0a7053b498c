package sched

import (
	"context"
	"errors"
	"time"

	"github.com/greenhub/greenhub/internal/native"
)

// scope is a stretch of a task's call stack that can be cancelled. A task is
// cancelled while any scope from its innermost out to the nearest shield is.
type scope struct {
	// Fixed before the scope is entered.
	parent *scope
	limit  *timeLimit      // if it has a deadline
	values context.Context // for Context's values; watched too if it can be done
	shield bool

	delivered int32 // how many calls have failed with cause; owned by the task

	// Guarded by Task.mu.
	cause   error
	context *scopeContext // made on demand
}

// timeLimit is a scope with a deadline.
type timeLimit struct {
	scope
	task     *Task
	timer    timer
	deadline time.Time
}

func (l *timeLimit) ring() { _ = l.task.cancel(&l.scope, ErrTimeout) }

// outer returns the next scope whose cancellation reaches s, or nil.
func (s *scope) outer() *scope {
	if s.shield {
		return nil
	}
	return s.parent
}

// outermostCancelled returns the scope whose cause applies inside s, or nil.
// The outermost wins, since it has the most to unwind.
func (s *scope) outermostCancelled() (found *scope) {
	for ; s != nil; s = s.outer() {
		if s.cause != nil {
			found = s
		}
	}
	return found
}

func (t *Task) cancelledScope() *scope { return t.scope.outermostCancelled() }

// cancel cancels s, a scope of t, from any goroutine. The first cause sticks,
// and is returned.
func (t *Task) cancel(s *scope, cause error) error {
	t.mu.Lock()
	if first := s.cause; first != nil {
		t.mu.Unlock()
		return first
	}
	s.cause = cause
	reached := t.settleContexts(s, cause)
	// Under the lock, t cannot have moved behind a shield since this look.
	if t.cancelledScope() != nil {
		t.setCancelled(true)
		t.interrupt(cancelled)
	}
	t.mu.Unlock()
	for _, ctx := range reached {
		ctx.announce()
	}
	return cause
}

// cancellation returns the cause for t, which is cancelled. By then t's contexts
// are done, however slow a canceller on another goroutine is.
func (t *Task) cancellation(failsCall bool) error {
	t.mu.Lock()
	cancelled := t.cancelledScope()
	if failsCall {
		cancelled.delivered++
		t.lastFailed = cancelled
	}
	cause := cancelled.cause
	t.mu.Unlock()
	for s := t.scope; s != nil; s = s.outer() {
		s.context.announce()
	}
	return cause
}

// Retract is for a call that was told of t's cancellation and then succeeded after
// all, so that its scope does not count as having cut anything short.
func (t *Task) Retract() {
	if t != nil && t.lastFailed != nil {
		t.lastFailed.delivered--
		t.lastFailed = nil
	}
}

func (t *Task) enter(s *scope) {
	if s.shield && t.hub != nil {
		t.hub.shields++
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	s.parent, t.lastFailed = t.scope, nil
	t.setScope(s)
}

func (t *Task) leave(s *scope) {
	if s.shield && t.hub != nil {
		t.hub.shields--
	}
	t.mu.Lock()
	t.setScope(s.parent)
	if s.cause != nil && !t.cancelled.Load() {
		t.ignored = 0
	}
	t.mu.Unlock()
	t.finishContext(s)
}

func (t *Task) setScope(s *scope) {
	t.scope = s
	if now := t.cancelledScope() != nil; now != t.cancelled.Load() {
		t.setCancelled(now)
	}
}

// setCancelled also tells a patched runtime, which fails package net's calls.
// t.mu is held.
func (t *Task) setCancelled(cancelled bool) {
	t.cancelled.Swap(cancelled) // not Store: see inbox
	if t.mark != nil {
		native.Patch.SetCancelled(t.mark, cancelled)
	}
}

// Shield runs fn out of reach of the caller's kills and timeouts.
func Shield(fn func() error) error {
	t := Current()
	if t == nil {
		return fn()
	}
	s := &scope{shield: true}
	t.enter(s)
	defer t.leave(s)
	return fn()
}

// Timeout runs fn in a scope that is cancelled after d, and is a shield if
// asked. expired reports that this scope, not an outer one, cut fn short.
func Timeout(d time.Duration, shield bool, fn func() error) (expired bool, err error) {
	t := Current()
	if t == nil {
		t = checkIn()
		defer checkOut()
	}
	l := &timeLimit{task: t, deadline: t.Now().Add(max(d, 0))}
	l.limit, l.shield, l.timer.alarm = l, shield, l
	t.enter(&l.scope)
	defer t.leave(&l.scope)
	if h := t.hub; h != nil {
		h.timers.set(&l.timer, l.deadline.Sub(h.epoch))
		defer h.timers.stop(&l.timer)
	} else {
		defer native.AfterFunc(d, l.ring).Stop()
	}

	if err = fn(); errors.Is(err, context.DeadlineExceeded) {
		t.checkDeadlines() // a library may have acted on Context's deadline before our timer rang
	}
	if !t.cancelled.Load() {
		return false, err
	}
	// Code that was given the scope's context may say in any words that it gave up.
	noticed := l.delivered > 0 || errors.Is(err, context.DeadlineExceeded) || err != nil && l.context != nil
	t.mu.Lock()
	expired = noticed && t.cancelledScope() == &l.scope
	t.mu.Unlock()
	if expired && IsTimeout(err) && !errors.Is(err, ErrTimeout) {
		err = &causedTimeout{cause: err} // a library's way of saying that Context was done
	}
	return expired, err
}

// checkDeadlines cancels the scopes whose time is up, without waiting for the
// hub to poll.
func (t *Task) checkDeadlines() {
	for s := t.scope; s != nil; s = s.outer() {
		if s.limit != nil && !t.Now().Before(s.limit.deadline) {
			s.limit.ring()
		}
	}
}

// Cancelled returns why t should stop, or nil. It never switches.
func (t *Task) Cancelled() error {
	if t == nil {
		return nil
	}
	t.checkContexts()
	if t.checkDeadlines(); !t.cancelled.Load() {
		return nil
	}
	return t.cancellation(false)
}

// WithCancel runs fn in a scope that any goroutine can cancel, with the error
// that calls in it are then to fail with.
func WithCancel(fn func(cancel func(error)) error) error {
	t := Current()
	if t == nil {
		t = checkIn()
		defer checkOut()
	}
	s := new(scope)
	t.enter(s)
	defer t.leave(s)
	return fn(func(cause error) { _ = t.cancel(s, cause) })
}
