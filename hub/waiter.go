package hub

import (
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// Waiter parks a greenlet until someone wakes it, so that you can build a lock or
// queue of your own. A wait has exactly one outcome, woken or cancelled.
//
// Make a Waiter, put it where a waker will find it, and park, with no blocking
// call in between. A Waiter serves one wait. It is a small comparable value, and
// costs a greenlet no allocation. On a plain goroutine it simply blocks.
type Waiter struct{ waiter core.Waiter }

// NewWaiter returns a Waiter for the caller to park on.
func NewWaiter() Waiter { return Waiter{core.Current().NewWaiter()} }

// Park returns nil once Wake is called, without switching if it already was.
// If the caller is killed or timed out first, Park calls abort and returns
// [ErrKilled] or [ErrTimeout]; in a callback it does so with [ErrCannotBlock].
//
// abort, which may be nil, runs on the caller and should take the Waiter back
// from where it was put. reason names the wait in reports.
func (w Waiter) Park(reason string, abort func()) error {
	return w.ParkWith(reason, abort, ParkOptions{})
}

// ParkOptions says more about a wait, for [Waiter.ParkWith].
type ParkOptions struct {
	// Deadline, unless zero, is when by the hub's clock the wait fails with
	// [os.ErrDeadlineExceeded]. Unlike a timeout, that does not stick.
	Deadline time.Time

	// External says that the outside world, such as a plain goroutine or another
	// hub, may end the wait. It then does not count towards a deadlock.
	External bool
}

// ParkWith is [Waiter.Park] with options. abort runs when the deadline passes, too.
func (w Waiter) ParkWith(reason string, abort func(), opts ParkOptions) error {
	w.checkCaller()
	kind := core.Inside
	if opts.External {
		kind = core.Outside
	}
	err := w.waiter.Park(reason, kind, opts.Deadline)
	if err != nil && abort != nil {
		abort()
	}
	return err
}

// ParkShielded is Park for a wait that no kill or timeout ends. In a callback
// it panics with [ErrCannotBlock].
func (w Waiter) ParkShielded(reason string) {
	w.checkCaller()
	_ = w.waiter.Park(reason, core.Shielded, time.Time{}) // cannot fail
}

func (w Waiter) checkCaller() {
	if !w.waiter.BelongsToCaller() {
		panic("hub: Park called by someone other than the Waiter's maker; only Wake may be")
	}
}

// Wake ends the wait. Any goroutine may call it; it never blocks or switches.
// It returns false if the wait was already woken or cancelled, in which case
// whatever was to be handed over should go to the next waiter.
func (w Waiter) Wake() bool { return w.waiter.Wake() }
