package hub

import (
	"time"

	"github.com/greenhub/greenhub/internal/inspect"
)

// Stall reports a greenlet, a callback or a chain of microtasks that has kept
// every other greenlet of its hub from running. See [WithStallThreshold].
//
// If the stack was not to be had, Stack and Reason are empty, and Location is
// where the greenlet's function begins. Blocked is then set only if the whole
// process was seen to wait, or there is a Holder.
type Stall struct {
	ID         uint64        // the greenlet's; zero if the culprit is none
	Name       string        // the greenlet's; with no ID, "callback" or "microtask chain"
	Duration   time.Duration // how long it had lasted, at least, when reported
	Repeated   bool          // many short waits took most of Duration, and the other fields describe the commonest
	Blocked    bool          // it waits in one of Go's own ways; otherwise it is computing
	Reason     string        // Go's word for that wait, such as "sleep" or "sync.Mutex.Lock"
	Location   string        // file:line of the innermost call outside Go and greenhub, if any
	Holder     string        // in a patched build, who holds the lock that it waits for, and where that is
	Stack      string        // the culprit's, as in a panic
	Cure       string        // what to do instead
	Suppressed int           // stalls since the last report that the rate limit left out
}

// String says who is doing what, and where.
func (s Stall) String() string { return inspect.Stall(s).String() }

// WithStallThreshold sets how long a greenlet, a callback or a chain of
// microtasks may keep the hub, in real time, before a warning goes to
// [log/slog]. The default is 100 ms, and zero turns the monitor off.
//
// A stall is reported once, while it lasts, at about 1.3 times the threshold, or
// later if every core is busy.
// Reports are at least ten thresholds apart, and stalls that end in between are
// only counted. On a machine short of cores, a greenlet that was kept waiting for
// one can be reported as computing. Short native waits that take most of five
// thresholds or more are reported too, at most once in fifty.
//
// With up to 200 goroutines in the process, taking the stack briefly stops them.
// With more it comes from a goroutine profile, which lets them run. With over
// 5,000 the first report has no stack, and a second follows with it if the stall
// lasts a second for every 5,000 goroutines.
//
// The monitor stops ticking while the hub sleeps. On Linux it takes one
// descriptor. Elsewhere, and on virtual time, it uses a Go timer, which slows a
// bare switch on the [ChannelBaton] by about a tenth when GOMAXPROCS is 1.
func WithStallThreshold(d time.Duration) Option {
	return func(c *settings) {
		if d != 0 && d < time.Millisecond {
			c.Reject("hub: WithStallThreshold(%v): give a millisecond or more, or 0 to turn the monitor off", d)
		}
		c.Inspect.StallThreshold = d
	}
}

// WithStallHook sets a function that is given each stall that is logged. It runs
// on a plain goroutine, beside the stalled hub, so it must not touch greenlets'
// state. It misses the reports that come while it is still running, and [Run]
// waits for it no more than 100 ms.
func WithStallHook(hook func(Stall)) Option {
	return func(c *settings) {
		c.Inspect.StallHook = nil
		if hook != nil {
			c.Inspect.StallHook = func(s inspect.Stall) { hook(Stall(s)) }
		}
	}
}
