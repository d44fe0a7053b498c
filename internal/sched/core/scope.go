package core

import (
	"context"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/cancel"
)

// scopeOwner is a Task as its scopes see it.
type scopeOwner Task

func (o *scopeOwner) Now() time.Time            { return (*Task)(o).Now() }
func (o *scopeOwner) Reached(at time.Time) bool { return (*Task)(o).Reached(at) }

func (o *scopeOwner) Elapsed() time.Duration {
	if o.hub == nil {
		return 0
	}
	return o.hub.Elapsed()
}

func (o *scopeOwner) SetCancelled(now bool) {
	t := (*Task)(o)
	if t.hub != nil {
		t.hub.baton.CancellationChanged(t)
	}
	if now {
		t.interrupt(cancelled)
	}
}

func (t *Task) leaveScope(s *cancel.Scope) {
	cancellationOver := t.Scopes().Leave(s)
	if cancellationOver {
		t.ignored = 0
	}
}

// Shield runs fn out of reach of the caller's kills and timeouts. It is for the
// library's own waits.
func Shield(fn func() error) error { return shield(false, fn) }

// CleanUp is Shield for the program's code, which may use any of the caller's
// descendants. So a shutdown leaves those alone meanwhile.
func CleanUp(fn func() error) error { return shield(true, fn) }

func shield(cleanUp bool, fn func() error) error {
	if t := Current(); t != nil {
		s := &cancel.Scope{Shield: true, CleanUp: cleanUp}
		t.Scopes().Enter(s)
		defer t.leaveScope(s)
	}
	return native.CallProgram(fn)
}

// WithCancel runs fn in a scope that any goroutine can cancel, with the error
// that calls in it are then to fail with.
func WithCancel(fn func(cancel func(error)) error) error {
	t, leave := enterGuest()
	defer leave()
	s := &cancel.Scope{Entry: native.CurrentFrame()}
	t.Scopes().Enter(s)
	defer t.leaveScope(s)
	end := func(cause error) { _ = t.Scopes().Cancel(s, cause) }
	return native.CallProgram(func() error { return fn(end) })
}

// Timeout runs fn in a scope that is cancelled after d, and is a shield if
// asked. expired reports that this scope, not an outer one, cut fn short.
func Timeout(d time.Duration, shield bool, fn func() error) (expired bool, err error) {
	t, leave := enterGuest()
	defer leave()
	l := t.Scopes().NewLimit(d, shield)
	l.Entry = native.CurrentFrame()
	t.Scopes().Enter(&l.Scope)
	defer t.leaveScope(&l.Scope)
	if h := t.hub; h != nil {
		t.startTimeout(l)
		defer t.stopTimeout(l)
	} else {
		timer := native.AfterFunc(d, l.Ring)
		defer timer.Stop()
	}
	return l.Conclude(native.CallProgram(fn))
}

// WithContext runs fn in a scope that ctx cancels.
func WithContext(ctx context.Context, fn func() error) (err error) {
	t, leave := enterGuest()
	defer leave()
	s := t.Scopes().Watch(ctx)
	s.Entry = native.CurrentFrame()
	t.Scopes().Enter(&s.Scope)
	defer t.leaveScope(&s.Scope)
	defer func() { s.Done(err) }()
	switch h := t.hub; {
	case ctx.Done() == nil: // ctx can never end
	case h == nil:
		stop := native.AfterContext(ctx, s.Check)
		defer stop()
	default:
		release := h.Hold()
		defer release()
		stop := h.world.Watch(s)
		defer stop()
	}
	return native.CallProgram(fn)
}

// InRequest runs fn in r, whose context then has the given parent. t must be the caller.
func (t *Task) InRequest(r *cancel.Request, parent context.Context, fn func()) {
	t.Scopes().EnterRequest(r, parent, native.CurrentFrame(), t.onVirtualClock())
	defer func() {
		native.Reenter()
		if cancellationOver := r.Leave(); cancellationOver {
			t.ignored = 0
		}
	}()
	fn()
}

func (t *Task) onVirtualClock() bool { return t.hub != nil && t.hub.world.Virtual() }

// Context returns a context that is done once t's innermost scope is cancelled or left.
func (t *Task) Context() context.Context {
	neverEnds := t == nil || t.kind == callback && t.Scopes().Empty()
	if neverEnds {
		return context.Background()
	}
	return t.Scopes().Context(t.onVirtualClock())
}

// Cancelled returns why t should stop, or nil. It reads the clock, and never switches.
func (t *Task) Cancelled() error {
	if t == nil {
		return nil
	}
	return t.readExtras().scopes.Verdict()
}

// CancellationArrived reports whether t is cancelled. Unlike Cancelled it does not read the clock.
func (t *Task) CancellationArrived() bool { return t.readExtras().scopes.Check() }

// InheritContextValues gives t, which has not started, the values of the caller's Context.
// The caller is nil on a plain goroutine.
func (t *Task) InheritContextValues(caller *Task) {
	if caller == nil {
		return
	}
	if values := caller.readExtras().scopes.Values(); values != nil {
		t.Scopes().Inherit(values)
	}
}

// Scopes returns t's stack of scopes.
func (t *Task) Scopes() *cancel.Stack { return &t.extras().scopes }
