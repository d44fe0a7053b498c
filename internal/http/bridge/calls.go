package bridge

import (
	"cmp"
	"net/http"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport/offhub"
)

// timeChecks bounds how often, within its limit, a stream that waits for its connection looks at the time.
const timeChecks = 60

// A direction is the body or the response. Callers take turns, and wait at the gate for its call.
type direction struct {
	wait.Gate
	limit time.Duration            // for each call; zero for none
	link  *link                    // whose waits do not count towards limit; may be nil
	call  interface{ Busy() bool } // what makes its calls into net/http
}

// A spell is the start of a call that has a limit.
type spell struct {
	began    time.Time
	linkWait time.Duration // how long the link had waited by then
}

func (d *direction) beginSpell(now time.Time) spell { return spell{now, d.link.waited()} }

// nextLook returns how long the call of s may go on before it is looked at again, or false if it has
// used up the limit.
func (d *direction) nextLook(s spell, now time.Time) (time.Duration, bool) {
	excused := d.link.waited() - s.linkWait
	left := d.limit - now.Sub(s.began) + excused
	return max(left, d.limit/timeChecks), left > 0
}

// launch starts a call that is neither a read of the input nor a write of the output, as the only
// call of d. The caller holds mu.
func (x *exchange) launch(d *direction, fn func() error) *offhub.Call[struct{}] {
	call := new(offhub.Call[struct{}])
	call.Init(&x.mu, func() { x.callEnded(d) })
	d.call = call
	x.calls++
	call.Start(func() (_ struct{}, err error) {
		defer x.keepPanic(&err)
		return struct{}{}, fn()
	})
	return call
}

// keepPanic is deferred by each call into net/http. It fails the call, and keeps the panic for
// net/http's goroutine.
func (x *exchange) keepPanic(err *error) {
	crash := panicValue(recover())
	if crash == nil {
		return
	}
	*err = http.ErrAbortHandler
	x.mu.Lock()
	defer x.mu.Unlock()
	x.crash = cmp.Or(x.crash, crash)
}

// callEnded runs under mu after each call of d.
func (x *exchange) callEnded(d *direction) {
	d.Wake()
	x.calls--
	if x.calls == 0 {
		x.finisher.WakeFirst()
	}
}

// caller describes the calling task to a gate.
func (x *exchange) caller(reason string) *wait.Call {
	return &wait.Call{Task: core.Current(), Lock: &x.mu, Reason: reason, Kind: core.Outside}
}

// await parks the holder of d's turn until d's call has returned. The caller holds mu.
func (x *exchange) await(d *direction, reason string) error {
	c := x.caller(reason)
	c.Kind |= core.Switch // whether others run must not depend on a race between threads
	spell := d.beginSpell(c.Task.Now())
	defer func() { _ = d.SetDeadline(time.Time{}) }() // if it is closed, nobody waits again
	for d.call.Busy() {
		var deadline time.Time
		if d.limit > 0 {
			now := c.Task.Now()
			look, ok := d.nextLook(spell, now)
			if !ok {
				return os.ErrDeadlineExceeded
			}
			deadline = now.Add(look)
		}
		if err := d.SetDeadline(deadline); err != nil {
			return err
		}
		if err := d.CheckUntimed(d.Park(c)); err != nil {
			return err
		}
	}
	return nil
}

// awaitCalls waits until no call is under way.
func (x *exchange) awaitCalls() {
	x.mu.Lock()
	defer x.mu.Unlock()
	_ = x.finisher.Until(&x.mu, "server.Handler, for net/http", core.Outside|core.Shielded, func() bool { return x.calls == 0 })
}

// refuseCalls fails the handler's calls, waiting or yet to come. The caller holds mu.
func (x *exchange) refuseCalls() {
	x.finished = true
	x.torn = x.torn || x.sending.Taken()
	x.reading.Close()
	x.sending.Close()
}

// endCalls ends the calls, after which nobody else changes x. It reports whether the response may be
// incomplete.
func (x *exchange) endCalls() (torn bool) {
	x.mu.Lock()
	x.refuseCalls()
	reading := x.input.Busy()
	sending := x.output.Busy()
	torn = x.torn
	x.mu.Unlock()

	// Behind a middleware that hides deadlines, the calls end only when the client lets them.
	if reading {
		_ = http.NewResponseController(x.outer).SetReadDeadline(longAgo)
	}
	if sending {
		x.sending.link.restore(&x.sending) // nobody wants the call any more
		_ = http.NewResponseController(x.outer).SetWriteDeadline(longAgo)
	}
	x.awaitCalls()
	if reading {
		forbidReuse(x.outer)
	}
	return torn
}
