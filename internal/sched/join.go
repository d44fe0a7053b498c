package sched

import (
	"context"
	"time"

	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
)

// watcher is told of a greenlet's end: a parked joiner, or a function.
type watcher struct {
	joiner Waiter
	notify func(*Task)
}

// tell reports whether a joiner was still there to be told.
func (w watcher) tell(t *Task) bool {
	if w.notify != nil {
		w.notify(t)
		return false
	}
	return w.joiner.Wake()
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

// Claim promises that someone will look at t's error, which keeps it from the
// error handler. Any goroutine may call it.
func (t *Task) Claim() { t.addClaims(1) }

// Unclaim withdraws one Claim.
func (t *Task) Unclaim() { t.addClaims(-1) }

func (t *Task) addClaims(n int32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.claims += n
}

// Wait parks the caller, who may be anyone but t, until t ends.
func (t *Task) Wait(reason string) error {
	if t.Dead() {
		return nil
	}
	caller := Current()
	if caller == t {
		panic("greenlet: a greenlet cannot wait for its own end; return from it instead")
	}
	w := caller.NewWaiter()
	watch := t.watch(watcher{joiner: w})
	if watch == nil {
		return nil
	}
	if h := caller.Hub(); h != nil && h != t.hub {
		h.idle.expecting++
		defer func() { h.idle.expecting-- }()
	}
	return w.Park(reason, func() { watch.Stop() })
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

// startLink starts t even during a shutdown, though cancelled, provided that
// the caller knows the loop to be running still.
func (t *Task) startLink(loopRunning bool) bool {
	h := t.hub
	if !t.enlist(loopRunning) {
		return false
	}
	h.mu.Lock()
	late := h.closing.Load()
	if late && !t.doomed {
		t.doomed = true
		h.doomed++
	}
	h.mu.Unlock()
	if late {
		t.Kill(nil)
	}
	h.enqueue(job{task: t})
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
	t.Claim()
	if !t.Start() {
		return ErrClosed
	}
	if cause := t.Wait("Hub.Do"); cause != nil {
		t.abort(cause)
		_ = Shield(func() error { return t.Wait("Hub.Do") }) // cannot fail behind a shield
	}
	return t.Err()
}
