package sched

import (
	"context"
	"errors"
	"fmt"

	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
)

// watchedScope is a scope that a context cancels.
type watchedScope struct {
	scope
	task *Task
	node list.Node[*watchedScope]
}

// WithContext runs fn in a scope that ctx cancels.
func WithContext(ctx context.Context, fn func() error) error {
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
	defer func() { t.contexts-- }()
	onDone := s.check
	if h := t.hub; h != nil {
		defer h.Hold()()
		if h.config.Clock != nil {
			// The hub looks for itself on each turn, or virtual time could
			// run on while AfterFunc's goroutine is still starting.
			s.node.Value, onDone = s, s.tellHub
			h.watched.PushBack(&s.node)
			defer h.watched.Remove(&s.node)
		}
	}
	native.Hide() // onDone must not need the baton
	stop := context.AfterFunc(ctx, onDone)
	native.Reveal()
	defer stop()
	return fn()
}

func (s *watchedScope) check() { s.task.checkContext(&s.scope) }

// tellHub leaves the wake-up to the hub, which keeps a run on virtual time
// repeatable. The task's contexts cannot wait, since the hub may be stalled.
func (s *watchedScope) tellHub() {
	t, cause := s.task, contextCause(s.values)
	t.mu.Lock()
	reached := t.settleContexts(&s.scope, cause)
	t.mu.Unlock()
	for _, ctx := range reached {
		ctx.announce()
	}
	t.hub.nudge()
}

func (h *Hub) checkWatched() {
	if h.watched.Front() != nil {
		for s := range h.watched.All() {
			s.check()
		}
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
