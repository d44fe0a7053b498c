package core

import (
	"context"
	"time"

	"github.com/greenhub/greenhub/internal/cancel"
	"github.com/greenhub/greenhub/internal/native"
)

// scopeOwner is a Task as its scopes see it.
type scopeOwner Task

func (o *scopeOwner) Now() time.Time { return (*Task)(o).Now() }

func (o *scopeOwner) SetCancelled(now bool) {
	t := (*Task)(o)
	if t.hub != nil && t.hub.adopter != nil {
		t.mirrorCancellation()
	}
	if now {
		t.interrupt(cancelled)
	}
}

func (t *Task) mirrorCancellation() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.carrier != nil {
		t.hub.adopter.SetCancelled(t.carrier, t.peek().scopes.Cancelled())
	}
}

// within runs fn in s.
func (t *Task) within(s *cancel.Scope, fn func() error) error {
	if s.Shield && t.hub != nil {
		t.hub.idle.shields++
		defer func() { t.hub.idle.shields-- }()
	}
	t.extras().scopes.Enter(s)
	defer func() {
		if t.extras().scopes.Leave(s) {
			t.ignored = 0
		}
	}()
	return fn()
}

// Shield runs fn out of reach of the caller's kills and timeouts.
func Shield(fn func() error) error {
	if t := Current(); t != nil {
		return t.within(&cancel.Scope{Shield: true}, fn)
	}
	return fn()
}

// WithCancel runs fn in a scope that any goroutine can cancel, with the error
// that calls in it are then to fail with.
func WithCancel(fn func(cancel func(error)) error) error {
	t, leave := enterGuest()
	defer leave()
	s := new(cancel.Scope)
	return t.within(s, func() error { return fn(func(cause error) { _ = t.extras().scopes.Cancel(s, cause) }) })
}

// Timeout runs fn in a scope that is cancelled after d, and is a shield if
// asked. expired reports that this scope, not an outer one, cut fn short.
func Timeout(d time.Duration, shield bool, fn func() error) (expired bool, err error) {
	t, leave := enterGuest()
	defer leave()
	l := t.extras().scopes.NewLimit(d, shield)
	err = t.within(&l.Scope, func() (err error) {
		if h := t.hub; h != nil {
			h.timers.Set(&l.Timer, l.Deadline.Sub(h.epoch))
			defer h.timers.Stop(&l.Timer)
		} else {
			defer native.AfterFunc(d, l.Ring).Stop()
		}
		expired, err = l.Conclude(fn())
		return err
	})
	return expired, err
}

// WithContext runs fn in a scope that ctx cancels.
func WithContext(ctx context.Context, fn func() error) error {
	t, leave := enterGuest()
	defer leave()
	s := t.extras().scopes.Watch(ctx)
	return t.within(&s.Scope, func() (err error) {
		defer func() { s.Done(err) }()
		switch h := t.hub; {
		case ctx.Done() == nil:
		case h == nil:
			defer native.AfterContext(ctx, s.Check)()
		default:
			defer h.Hold()()
			defer h.world.Watch(s)()
		}
		return fn()
	})
}

// Context returns a context that is done once t's innermost scope is cancelled or left.
func (t *Task) Context() context.Context {
	if t == nil || t.kind == callback && t.extras().scopes.Empty() {
		return context.Background()
	}
	return t.extras().scopes.Context(t.hub != nil && t.hub.world.Virtual())
}

// SetContext gives t, which has not started, the values and deadline of a context that never ends.
func (t *Task) SetContext(ctx context.Context) { t.extras().scopes.SetContext(ctx) }

// Cancelled returns why t should stop, or nil. It reads the clock, and never switches.
func (t *Task) Cancelled() error {
	if t == nil {
		return nil
	}
	if t.peek().scopes.CheckDeadlines(); !t.peek().scopes.Check() {
		return nil
	}
	return t.extras().scopes.Cause(false)
}

// NoteTaken tells t of a failure that it has been given, which no kill of t's then excuses.
func (t *Task) NoteTaken(failure error) { t.extras().scopes.NoteTaken(failure) }

// Retract is for a call that was told of t's cancellation and then succeeded after
// all, so that its scope does not count as having cut anything short.
func (t *Task) Retract() {
	if t != nil {
		t.extras().scopes.Retract()
	}
}
