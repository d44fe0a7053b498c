package core

import (
	"errors"
	"fmt"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Microtask queues fn ahead of everything.
func (h *Hub) Microtask(fn func()) { h.micro.Push(fn) }

func (h *Hub) nextMicrotask() func() {
	fn, ok := h.micro.Spend(h.config.MicrotaskBudget)
	if !ok {
		return h.throttleMicrotasks
	}
	if h.asked.Load() {
		h.observer.Microtask(fn)
	}
	return fn
}

func (h *Hub) throttleMicrotasks() {
	h.micro.Throttle()
	h.world.PollDue()
	h.Poll(0)
	h.pass = h.world.Choose(&h.ready)
	if hook := h.config.MicrotaskHook; hook != nil {
		hook(h.micro.Len())
	}
}

// invoke calls a callback, and survives its panic.
func (h *Hub) invoke(fn func()) {
	native.SetDaemon(false)
	defer native.SetDaemon(true)
	h.handling = false
	h.guard("callback", fn, func(err error) {
		if !h.handling { // or else the handler has called runtime.Goexit, which is logged
			h.Report(err)
		}
	})
}

// guard calls fn, and then failed if fn does not return.
func (h *Hub) guard(who string, fn func(), failed func(error)) {
	fault.Guard(fn, func(cause error) {
		if err := fmt.Errorf("%s: %w", who, cause); !h.stopsFor(err) {
			failed(err)
		}
	})
}

// stopsFor stops the hub if err is a runtime.Goexit that must, and reports whether it did.
func (h *Hub) stopsFor(err error) bool {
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
		h.handling = true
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
