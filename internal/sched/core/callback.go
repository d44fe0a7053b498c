package core

import (
	"errors"
	"fmt"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Microtask queues fn ahead of every greenlet and callback.
func (h *Hub) Microtask(fn func()) { h.microtasks.Push(fn) }

// nextMicrotask returns the oldest microtask, or throttleMicrotasks once the budget is spent.
func (h *Hub) nextMicrotask() func() {
	fn, ok := h.microtasks.Spend(h.config.MicrotaskBudget)
	if !ok {
		return h.throttleMicrotasks
	}
	if h.asked.Load() {
		h.observer.Microtask(fn)
	}
	return fn
}

// throttleMicrotasks gives timers, I/O and the ready queue one pass before more microtasks run.
func (h *Hub) throttleMicrotasks() {
	h.microtasks.Throttle()
	h.world.PollDue()
	h.Poll(0)
	h.leftInPass = h.world.Choose(&h.ready)
	if hook := h.config.MicrotaskHook; hook != nil {
		hook(h.microtasks.Len())
	}
}

// invoke calls a callback, and survives its panic.
func (h *Hub) invoke(fn func()) {
	native.SetDaemon(false)
	defer native.SetDaemon(true)
	h.inErrorHandler = false
	h.guard("callback", fn, func(err error) {
		if !h.inErrorHandler { // callErrorHandler has logged a runtime.Goexit of the handler's already
			h.Report(err)
		}
	})
}

// guard calls fn. If fn panics or calls runtime.Goexit, guard calls failed, unless that stops the hub.
func (h *Hub) guard(who string, fn func(), failed func(error)) {
	fault.Guard(fn, func(cause error) {
		err := fmt.Errorf("%s: %w", who, cause)
		if !h.stopIfGoexit(err) {
			failed(err)
		}
	})
}

// stopIfGoexit stops the hub if err is a runtime.Goexit and StopOnGoexit is set. It reports whether it did.
func (h *Hub) stopIfGoexit(err error) bool {
	fatal := h.config.StopOnGoexit && errors.Is(err, fault.ErrGoexit)
	if fatal {
		h.Stop(err)
	}
	return fatal
}

// Report queues a call of the error handler, from any goroutine.
func (h *Hub) Report(err error) { h.ledger.Report(err) }

// queueReport arranges for the error handler to be given f.
func (h *Hub) queueReport(f *fault.Failure) {
	h.baton.QueueErrorHandler(func() { f.Deliver(h.callErrorHandler) })
}

// callErrorHandler logs a failure of the handler itself, since handing that back to it might never end.
func (h *Hub) callErrorHandler(err error) {
	call := func() { h.config.ErrorHandler.Handle(err) }
	h.guard("error handler", call, func(own error) {
		h.config.Log(fmt.Errorf("given %q: %w", err.Error(), own))
	})
}

// QueueHandlerCallback is a Baton.QueueErrorHandler that runs call as a callback.
func (h *Hub) QueueHandlerCallback(call func()) {
	h.Enqueue(func() {
		h.inErrorHandler = true
		call()
	})
}

// AsCallback runs fn with the caller unable to park.
func AsCallback(fn func()) {
	t, leave := enterGuest()
	defer leave()
	defer func(was taskKind) { t.kind = was }(t.kind)
	t.kind = callback
	fn()
}
