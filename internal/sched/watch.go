package sched

import (
	"context"
	"errors"
	"fmt"

	"github.com/greenhub/greenhub/internal/native"
)

// WithContext runs fn in a scope that ctx cancels.
func WithContext(ctx context.Context, fn func() error) (err error) {
	t := Current()
	if t == nil {
		t = checkIn()
		defer checkOut()
	}
	s := &watchedScope{scope: scope{values: ctx}, task: t}
	t.enter(&s.scope)
	defer t.leave(&s.scope)
	if ctx.Done() == nil {
		return fn()
	}

	t.contexts++
	defer func() {
		t.contexts--
		s.noteEnd(err)
	}()
	onDone := s.check
	if h := t.hub; h != nil {
		defer h.Hold()()
		if h.config.Clock != nil {
			// The hub looks for itself on each turn, or virtual time could
			// run on while AfterFunc's goroutine is still starting.
			onDone = s.tellHub
			h.watched.add(s)
			defer h.watched.remove(s)
		}
	}
	native.Hide() // onDone must not need the baton
	stop := context.AfterFunc(ctx, onDone)
	native.Reveal()
	defer stop()
	return fn()
}

// noteEnd lets the task return, without failing, what s brought if its context
// ended with no other cause. err is what came out of s.
func (s *watchedScope) noteEnd(err error) {
	t := s.task
	if cause := context.Cause(s.values); cause != context.Canceled && !IsKill(cause) { //nolint:errorlint // one that wraps it is another cause
		return
	}
	if t.contextEnd = err; !FollowsKill(err) {
		t.mu.Lock()
		t.contextEnd = s.cause
		t.mu.Unlock()
	}
}

// checkContexts makes a call fail straight after its context was cancelled,
// without waiting for the news to arrive.
func (t *Task) checkContexts() {
	if t.contexts > 0 {
		for s := t.scope; s != nil; s = s.outer() {
			t.checkContext(s)
		}
	}
}

func (t *Task) checkContext(s *scope) {
	if s.values != nil && s.values.Err() != nil {
		_ = t.cancel(s, contextCause(s.values))
	}
}

// contextCause returns what calls fail with under ctx, which is done.
func contextCause(ctx context.Context) error {
	err, cause := ctx.Err(), context.Cause(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return contextTimeout(cause)
	}
	if !errors.Is(cause, err) {
		cause = fmt.Errorf("%w: %w", err, cause)
	}
	return &causedKill{cause}
}

// causedTimeout is a timeout that matches its cause as well as ErrTimeout.
type causedTimeout struct {
	timeoutError
	cause error
}

func (e *causedTimeout) Error() string   { return ErrTimeout.Error() + ": " + e.cause.Error() }
func (e *causedTimeout) Unwrap() []error { return []error{ErrTimeout, e.cause} }

func contextTimeout(cause error) error {
	if errors.Is(ErrTimeout, cause) { // asks whether ErrTimeout says it all
		return ErrTimeout
	}
	return &causedTimeout{cause: cause}
}
