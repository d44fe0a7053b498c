package hub

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/sched/engine"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/poller"
)

// Option configures [Run], which returns an error for an invalid one. A program under
// package monkey/all gives its options to all.Configure.
type Option func(*settings)

type settings struct{ engine.Config }

// Baton is the mechanism that passes control from one greenlet to the next.
// Both take greenlets from the ready queue in the same order, but only the
// channel baton parks a Write for a batch; see netshim.BatchWrites.
type Baton uint8

const (
	// ChannelBaton, the default, hands a channel token straight to the next
	// greenlet. It puts no limit on what a greenlet does.
	ChannelBaton Baton = iota

	// CoroutineBaton switches through [iter.Pull], which is faster. A greenlet
	// that parks or ends while under [runtime.LockOSThread] crashes the process,
	// and so does a callback that returns with its thread locked.
	CoroutineBaton
)

// String returns "channel" or "coroutine".
func (b Baton) String() string {
	switch b {
	case ChannelBaton:
		return "channel"
	case CoroutineBaton:
		return "coroutine"
	}
	return fmt.Sprintf("Baton(%d)", uint8(b))
}

// WithBaton chooses the baton.
func WithBaton(b Baton) Option {
	return func(c *settings) {
		if b > CoroutineBaton {
			c.Reject("hub: WithBaton(%v): use ChannelBaton or CoroutineBaton", b)
		}
		c.Coroutines = b == CoroutineBaton
	}
}

// WithPoller chooses the kernel interface, one of [poller.Backends]. With
// [poller.None], the only choice on Windows, package net does the waiting for the
// sockets that the hub's greenlets make; see package netshim.
func WithPoller(b poller.Backend) Option {
	return func(c *settings) { c.World.Backend = b }
}

// WithGrace sets how long, in real time, shutdown waits for a greenlet to end,
// counted from that greenlet's kill. The default is 5 seconds.
func WithGrace(d time.Duration) Option {
	return func(c *settings) {
		if d <= 0 {
			c.Reject("hub: WithGrace(%v): killed greenlets need time to unwind; give a positive duration", d)
		}
		c.Core.Grace = d
	}
}

// WithStrictDeadlock makes [Run] shut down and return [ErrDeadlock] as soon as
// nothing inside the hub can wake a greenlet and there is no [Hub.Hold]. Without
// it, the hub tells the error handler once, after 3 seconds, and goes on waiting.
//
// In a patched build the same goes for a cycle of waits for the locks of package
// sync, once it has lasted between 1.5 and 3 seconds.
func WithStrictDeadlock() Option {
	return func(c *settings) { c.Core.StrictDeadlock = true }
}

// WithErrorHandler sets the callback that receives, once each, the panics and
// errors that no call has returned, and the deadlock warning. A greenlet's own kill
// is not reported. The default logs through [log/slog].
func WithErrorHandler(handle func(error)) Option {
	return func(c *settings) {
		if handle == nil {
			c.Reject("hub: WithErrorHandler(nil): to drop errors, pass func(error) {}")
		}
		c.Core.ErrorHandler = fault.HandlerFunc(handle)
	}
}

// WithMicrotaskBudget sets how many microtasks run in a row before timers, I/O
// and the ready queue get one turn. The default is 1,024. Zero means no limit,
// which is JavaScript's order and lets an endless chain freeze the hub.
func WithMicrotaskBudget(n int) Option {
	return func(c *settings) {
		if n < 0 {
			c.Reject("hub: WithMicrotaskBudget(%d): give a positive count, or 0 for no limit", n)
		}
		c.Core.MicrotaskBudget = n
	}
}

// WithMicrotaskHook sets a callback for each time the microtask budget runs
// out. It is given the number of microtasks still queued.
func WithMicrotaskHook(hook func(pending int)) Option {
	return func(c *settings) { c.Core.MicrotaskHook = hook }
}

// WithOffloadLimit sets how many [Offload] calls run at once; further callers
// park, in order. The default is 128. Name lookups, [Recv] and [Send] do not count.
func WithOffloadLimit(n int) Option {
	return func(c *settings) {
		if n < 1 {
			c.Reject("hub: WithOffloadLimit(%d): give a count of 1 or more", n)
		}
		c.World.OffloadLimit = n
	}
}

// Clock is virtual time for a hub; hubtest.NewClock makes one. Its methods must
// be safe for concurrent use, and time must never go back.
type Clock interface {
	// Now returns the current time.
	Now() time.Time
	// Advance moves the time forward by d.
	Advance(d time.Duration)
}

// WithClock runs the hub on virtual time. Whenever every greenlet is parked,
// the hub advances the clock to its next timer instead of sleeping. Time stands
// still while a greenlet runs or yields, and for up to a real second while an
// [Offload], [Recv] or [Send] is under way, or a socket call with no poller.
//
// In a patched build, the shorter timers of packages time and context fire before
// a timeout does. With no timeout pending, they take real time.
func WithClock(clock Clock) Option {
	return func(c *settings) { c.Clock = clock }
}
