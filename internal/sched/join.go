package sched

import (
	"context"
	"time"

	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
)

// watcher is told of a greenlet's end: a parked waiter, or a function.
type watcher struct {
	waiter Waiter
	takes  bool // the waiter returns the error; otherwise it may look at it later
	notify func(*Task)
}

func (w watcher) tell(t *Task) {
	switch {
	case w.notify != nil:
		w.notify(t)
	case w.waiter.Wake():
		t.passTo(w.waiter.task, w.takes)
	}
}

// passTo gives the failure of t, if any, to a caller who has waited for its end.
func (t *Task) passTo(waiter *Task, takes bool) {
	switch {
	case takes:
		_ = t.TakeErr() // the waiter reads it when it resumes
	case waiter.Hub() == nil || waiter == &waiter.hub.callbacks:
		t.HoldFor(nil)
	default:
		t.HoldFor(waiter)
	}
}

// Watch is a request to be told of a greenlet's end.
type Watch struct {
	task *Task
	node list.Node[watcher]
}

// watch returns nil if t has already ended.
func (t *Task) watch(w watcher) *Watch {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.Dead() {
		return nil
	}
	watch := &Watch{task: t, node: list.Node[watcher]{Value: w}}
	t.watchers.PushBack(&watch.node)
	return watch
}

// OnEnd arranges a call of notify when t ends, or returns nil if it has. notify
// runs on the goroutine that ends t, which is its killer's if it never started,
// and must not block. Any goroutine may call OnEnd.
func (t *Task) OnEnd(notify func(*Task)) *Watch { return t.watch(watcher{notify: notify}) }

// Stop withdraws the request, and reports whether that was in time.
func (w *Watch) Stop() bool {
	if w == nil {
		return false
	}
	w.task.mu.Lock()
	defer w.task.mu.Unlock()
	if w.task.Dead() {
		return false
	}
	w.task.watchers.Remove(&w.node)
	return true
}

// Wait parks the caller, who may be anyone but t, until t ends. A failure of t's
// is then held for as long as the caller lives.
func (t *Task) Wait(reason string) error { return t.await(reason, false) }

// Join is Wait for a caller who goes on to return Err.
func (t *Task) Join(reason string) error { return t.await(reason, true) }

func (t *Task) await(reason string, takes bool) error {
	caller := Current()
	if !t.Dead() {
		if caller == t {
			panic("greenlet: a greenlet cannot wait for its own end; return from it instead")
		}
		w := caller.NewWaiter()
		if watch := t.watch(watcher{waiter: w, takes: takes}); watch != nil {
			if h := caller.Hub(); h != nil && h != t.hub {
				h.idle.expecting++
				defer func() { h.idle.expecting-- }()
			}
			return w.Park(reason, func() { watch.Stop() })
		}
	}
	t.passTo(caller, takes)
	return nil
}

// Link runs fn in a new greenlet of t's hub once t has ended. If the hub has
// shut down by then, fn runs in the caller's hub or on a plain goroutine.
func (t *Task) Link(fn func()) *Watch {
	link := t.hub.NewTask(func() error { fn(); return nil })
	link.mustRun = true
	if watch := t.OnEnd(func(*Task) { link.startLink(true) }); watch != nil {
		return watch
	}
	if !link.startLink(t.hub.held()) {
		if link.hub = CurrentHub(); link.hub == nil {
			native.Go(fn)
		} else {
			link.startLink(true)
		}
	}
	return nil
}

// Finish runs fn behind a shield, in a new greenlet of h that nothing keeps from
// starting, for work that a call has promised and could not wait for. A shutdown
// waits for it, and names it if it outlasts the grace. The caller holds the baton.
func (h *Hub) Finish(name string, fn func() error) {
	t := h.NewTask(func() error { return Shield(fn) })
	t.mustRun = true
	t.SetName(name)
	t.startLink(true)
}

// startLink starts t even in a closed hub, though cancelled, provided that a
// greenlet lives to keep the loop running or the caller knows that it runs.
func (t *Task) startLink(loopRunning bool) bool {
	if !t.enlist(loopRunning) {
		return false
	}
	t.hub.enqueue(job{task: t})
	return true
}

// detachedContext is never done, but still tells of its origin's deadline.
type detachedContext struct {
	context.Context
	origin context.Context
}

func (c detachedContext) Deadline() (time.Time, bool) { return c.origin.Deadline() }

// Do runs fn as a greenlet of h and waits for it to end, from any goroutine.
// If ctx or the caller is cancelled, so is the greenlet.
func (h *Hub) Do(ctx context.Context, fn func() error) error {
	caller := Current()
	if caller != nil && caller.kind == callback {
		return ErrCannotBlock
	}
	if ctx.Done() != nil {
		return WithContext(ctx, func() error { return h.Do(detachedContext{context.WithoutCancel(ctx), ctx}, fn) })
	}
	if err := caller.Checkpoint(); err != nil {
		return err
	}
	t := h.NewTask(fn)
	t.root.values = ctx
	t.Dismiss() // it is returned, whatever becomes of the caller
	if !t.Start() {
		return ErrClosed
	}
	if cause := t.Wait("Hub.Do"); cause != nil {
		t.abort(cause)
		_ = Shield(func() error { return t.Wait("Hub.Do") }) // cannot fail behind a shield
	}
	return t.Err()
}
