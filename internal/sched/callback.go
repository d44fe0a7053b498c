package sched

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/greenhub/greenhub/internal/errlog"
	"github.com/greenhub/greenhub/internal/ring"
)

// microtasks run ahead of everything, up to a budget.
type microtasks struct {
	queue     ring.Queue[func()]
	spent     int  // run since the queue was last empty or throttled
	throttled bool // the budget ran out, and others are having their turn
}

func (m *microtasks) due() bool {
	if m.queue.Len() == 0 {
		m.spent = 0
		return false
	}
	return !m.throttled
}

// resume ends a throttle and reports whether there was one.
func (m *microtasks) resume() bool {
	was := m.throttled
	m.throttled = false
	return was
}

// Microtask queues fn ahead of everything. The caller holds the baton.
func (h *Hub) Microtask(fn func()) { h.micro.queue.Push(fn) }

func (h *Hub) nextMicrotask() func() {
	if budget := h.config.MicrotaskBudget; budget > 0 && h.micro.spent >= budget {
		return h.throttleMicrotasks
	}
	h.micro.spent++
	fn := h.micro.queue.Pop()
	if h.probe.raised.Load() {
		h.probe.noteMicrotask(fn)
	}
	return fn
}

func (h *Hub) throttleMicrotasks() {
	h.micro.spent, h.micro.throttled = 0, true
	if h.config.Director != nil {
		h.step(nil) // or an endless chain would escape the step limit
	}
	h.checkWatched()
	h.poll(0)
	h.pass = h.ready.Len()
	if hook := h.config.MicrotaskHook; hook != nil {
		hook(h.micro.queue.Len())
	}
}

// invoke calls a callback on the loop goroutine, and survives its panic.
func (h *Hub) invoke(fn func()) {
	returned := false
	defer func() {
		handling := h.handling
		h.handling = nil
		if returned {
			return
		}
		cause := unwound(recover())
		if handling == nil || h.stopsFor(cause) {
			h.panicked("callback", cause)
			return
		}
		// A handler's own failure is logged, not handed back to it for ever.
		h.logError(fmt.Errorf("error handler, given %q: %w", handling.Error(), cause))
	}()
	fn()
	returned = true
}

func (h *Hub) stopsFor(cause *PanicError) bool {
	return h.config.StopOnGoexit && errors.Is(cause, ErrGoexit)
}

func (h *Hub) panicked(who string, cause *PanicError) {
	err := fmt.Errorf("%s: %w", who, cause)
	if h.stopsFor(cause) {
		h.Stop(err)
		return
	}
	h.Report(err)
}

// queueReport queues a call of the error handler for f, from any goroutine.
func (h *Hub) queueReport(f *failure) {
	if h.patched != nil {
		// A parked greenlet may hold the logger's lock, so the handler must be able to wait.
		t := h.NewTask(func() error { f.deliver(h.config.ErrorHandler); return nil })
		t.mustRun, t.reporter = true, true
		t.startLink(h.held())
		return
	}
	h.enqueue(job{call: func() {
		h.handling = f.err
		f.deliver(h.config.ErrorHandler)
	}})
}

// Notify calls a user's function from the middle of someone else's call. So it is
// a callback, which cannot park, and its panic goes to the error handler: home's,
// or else that of the caller's hub.
func Notify(home *Hub, notify func()) {
	t := Current()
	if t == nil {
		t = checkIn()
		defer checkOut()
	}
	kind := t.kind
	t.kind = callback
	defer func() {
		t.kind = kind
		recovered := recover()
		if recovered == nil {
			return
		}
		err := fmt.Errorf("OnReady callback: %w", unwound(recovered))
		if h := cmp.Or(home, t.hub); h != nil {
			h.Report(err)
		} else {
			logError(new(errlog.Log), err)
		}
	}()
	notify()
}
