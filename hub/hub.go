// Package hub runs an event loop and its greenlets: goroutines of which only
// one runs at a time.
//
// Code between two blocking calls runs alone, so state that only the greenlets
// of one hub touch needs no lock:
//
//	err := hub.Run(func() error {
//		count := 0
//		add := func() error { count++; return timeshim.Sleep(time.Millisecond) }
//		return greenlet.JoinAll(greenlet.Spawn(add), greenlet.Spawn(add))
//	})
//
// A blocking call is one that may park its caller and let another greenlet run:
// those of packages netshim, timeshim, greenlet and their kin, and [Offload],
// [Recv] and [Send] here. Go's own ways to wait, such as a channel receive or
// [time.Sleep], keep the baton and stall the whole hub.
package hub

import (
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/engine"
)

// Hub is a running event loop. Any goroutine may call its methods.
type Hub opaque

type opaque = core.Hub

// Run starts a hub with main as its first greenlet, and returns main's error,
// or a [*PanicError] if it panicked.
//
// When main returns, the other greenlets are killed and waited for, each once its
// ancestors have ended, so that clean-up finds its helpers alive. Each has the
// grace period from its own kill. Run then leaves no goroutine or descriptor of its
// own, or else its error matches [ErrShutdownTimeout]. Inside a hub, Run returns
// [ErrNested]; hubs started on different plain goroutines are independent.
func Run(main func() error, opts ...Option) error { return engine.Run(main, engine.Configure(opts)) }

// Current returns the hub of the calling greenlet or callback, or nil.
func Current() *Hub { return (*Hub)(core.CurrentHub()) }

func (h *Hub) core() *core.Hub {
	if h == nil || (*core.Hub)(h).World() == nil {
		panic("hub: method called on a nil Hub, or a zero one; call hub.Current inside hub.Run, and pass the result out")
	}
	return (*core.Hub)(h)
}

// Post adds a callback to the back of the ready queue. It never blocks or
// switches, and neither may fn: see [ErrCannotBlock]. Once main and the greenlets
// that it left have ended, Post returns [ErrClosed]; a callback that was accepted does run.
func (h *Hub) Post(fn func()) error {
	if fn == nil {
		panic("hub: Post needs a function, not nil")
	}
	return h.core().Post(fn)
}

// Hold declares that something outside the hub, such as a plain goroutine, may
// still wake a greenlet. Until release is called, a hub with nothing to do is
// not deadlocked. A hold does not delay shutdown, and releasing twice is harmless.
func (h *Hub) Hold() (release func()) { return h.core().Hold() }

// Microtask queues a callback that runs ahead of everything else, as soon as
// the caller parks or ends. Microtasks run in order, nested ones included, up
// to the budget of [WithMicrotaskBudget]. It panics outside a hub.
func Microtask(fn func()) {
	h := core.CurrentHub()
	if h == nil {
		panic("hub: Microtask called outside a hub; wrap the caller in hub.Run, or use Hub.Post")
	}
	if fn == nil {
		panic("hub: Microtask needs a function, not nil")
	}
	h.Microtask(fn)
}
