package cancel

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
)

// Request is a scope in which a request is handled, and the context for that. The context has the
// values of a parent, and ends when the parent does or the scope is cancelled or left. The parent's
// end does not cancel the scope.
//
// It allocates nothing until someone asks for Done, which most handlers never do. Once it has been
// entered, any goroutine may use it.
type Request struct {
	scope  Scope // its context is source
	inner  Scope // has the task's own Context, which the parent's end must not reach
	source source
	stack  *Stack

	following atomic.Bool            // it is told of the parent's end
	unfollow  atomic.Pointer[func()] // nil unless that has to be withdrawn
}

// Leader is a parent that can tell of its end more cheaply than package context does.
type Leader interface {
	// Lead has r.ParentEnded called at the end, or reports false if it cannot.
	Lead(r *Request) bool
}

// EnterRequest makes r the innermost scope, until its Leave. entry and virtual are as for a Scope and for Context.
func (k *Stack) EnterRequest(r *Request, parent context.Context, entry native.Frame, virtual bool) {
	r.stack = k
	r.source.values = parent
	r.source.timer = k.realTimer(virtual)
	r.scope.values = (*requestValues)(r)
	r.scope.Entry = entry
	k.mu.Lock()
	r.scope.placeOn(k.top)
	r.inner.placeOn(&r.scope)
	k.top = &r.inner
	k.giveContext(&r.scope, &r.source)
	k.mu.Unlock()
	k.catchUp(&r.source)
}

// Leave is Stack.Leave for r. Only the task may call it.
func (r *Request) Leave() (cancellationOver bool) {
	cancellationOver = r.stack.Leave(&r.scope)
	r.inner.context.finish()
	r.stopFollowing()
	return cancellationOver
}

// Cancel cancels the scope.
func (r *Request) Cancel(cause error) { _ = r.stack.Cancel(&r.scope, cause) }

// Deadline returns the parent's.
func (r *Request) Deadline() (time.Time, bool) { return r.parent().Deadline() }

// Done is part of context.Context.
func (r *Request) Done() <-chan struct{} {
	if !r.following.Load() && !r.following.Swap(true) {
		r.follow()
	}
	return r.source.public().Done()
}

// Err is part of context.Context.
func (r *Request) Err() error {
	r.check()
	if r.source.Err() == nil {
		return nil
	}
	return r.source.public().Err()
}

// Value is part of context.Context. Through the child, package context finds the cause, and
// attaches other contexts with no goroutine.
func (r *Request) Value(key any) any {
	if r.source.hasChild.Load() {
		return r.source.child.Value(key)
	}
	return r.parent().Value(key)
}

// String keeps package fmt from printing what r is part of, which is in use and may hold secrets.
func (*Request) String() string { return "request context" }

// ParentEnded ends the context as the parent has ended.
func (r *Request) ParentEnded(err, cause error) {
	r.source.settleAs(err, cause)
	r.source.announce()
}

// check ends the context if the parent has ended.
func (r *Request) check() {
	if r.source.Err() == nil && r.parent().Err() != nil {
		r.ParentEnded(r.parent().Err(), context.Cause(r.parent()))
	}
}

func (r *Request) parent() context.Context { return r.source.values }

// follow has the parent's end reach the context.
func (r *Request) follow() {
	if leader, ok := r.parent().(Leader); !ok || !leader.Lead(r) {
		stop := native.AfterContext(r.parent(), r.check)
		r.unfollow.Swap(&stop)
	}
	r.check()
	if r.source.Err() != nil { // Leave may have come too early to see unfollow
		r.stopFollowing()
	}
}

func (r *Request) stopFollowing() {
	if stop := r.unfollow.Load(); stop != nil {
		(*stop)()
	}
}

// requestValues is a Request's parent with nothing but its values. Unlike context.WithoutCancel, it
// needs no allocation.
type requestValues Request

func (*requestValues) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*requestValues) Done() <-chan struct{}       { return nil }
func (*requestValues) Err() error                  { return nil }
func (v *requestValues) Value(key any) any         { return (*Request)(v).parent().Value(key) }
