package patch

import (
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/cancel"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// call is a call of the standard library's that waits natively. It is aborted once its
// greenlet is cancelled and it is not exempt. The baton's holder owns it.
type call struct {
	watch   cancel.Call
	task    *core.Task
	at      native.Frame
	reading native.Handle // the connection that it reads, or nil
	abort   func(cause error)

	timer          *time.Timer // rings when its exemption has run out
	aborted, ended bool
}

// BeginCall starts a call that the caller makes at a frame, and that abort can end.
// If the caller is cancelled already, that may happen at once.
func (h *host) BeginCall(at native.Frame, abort func(cause error)) interface{ End(failed bool) error } {
	return beginCall(h.hub.Running(), at, nil, abort)
}

// WaitExempt calls wait, which waits for a descriptor, for a greenlet that is cancelled. That
// interrupts it only when it is not exempt. The result is that of call.End.
func (h *host) WaitExempt(reading native.Handle, wait func() (interrupted bool)) error {
	mark := h.hub.Running().Carrier().(native.Handle)
	endExemption := func(error) { native.Patch.SetExempt(mark, false) }
	native.Patch.SetExempt(mark, true)
	defer endExemption(nil)
	c := beginCall(h.hub.Running(), native.CurrentFrame(), reading, endExemption)
	interrupted := wait()
	return c.End(interrupted)
}

// Call holds fn to the rule for the standard library's calls, for t, the calling greenlet.
// abort must make fn return, and must not wait. The result is the cancellation that refused fn,
// or that its failure is put down to.
func Call(t *core.Task, abort func(cause error), fn func() (failed bool)) (cause error) {
	if err := refuseRequest(t); err != nil {
		return err
	}
	c := beginCall(t, native.CurrentFrame(), nil, abort)
	failed := false
	defer func() { cause = c.End(failed) }()
	failed = fn()
	return nil
}

func beginCall(t *core.Task, at native.Frame, reading native.Handle, abort func(error)) *call {
	c := &call{task: t, at: at, reading: reading, abort: abort}
	t.Scopes().BeginCall(&c.watch, c)
	if t.Cancelled() != nil {
		c.review()
	}
	return c
}

// ScopeCancelled has c reviewed by the hub, since its greenlet may be in a wait.
func (c *call) ScopeCancelled() { c.task.Hub().Enqueue(c.review) }

// review aborts c, or else sees that it is reviewed again when its exemption has run out.
func (c *call) review() {
	if c.ended || c.aborted || c.task.Dead() { // a simulated crash ends a task in the middle of a call
		return
	}
	cancellation, cancelled := c.task.Scopes().CancellationAt(c.watch.Scope())
	if !cancelled {
		return
	}
	c.stopTimer()
	if left := exemptFor(c.task, cancellation, c.at, c.reading); left > 0 {
		c.timer = time.AfterFunc(left, c.ScopeCancelled)
		return
	}
	c.aborted = true
	c.task.Scopes().EndCall(&c.watch) // if it goes on waiting now, it is stuck
	c.abort(cancellation.Cause)
}

// End follows the call. If that has failed, it returns the cancellation to put it down to, if any.
func (c *call) End(failed bool) error {
	if failed && c.task.CancellationArrived() {
		c.review() // the hub may not have come to it
	}
	c.ended = true
	c.stopTimer()
	c.task.Scopes().EndCall(&c.watch)
	if failed && c.aborted {
		return c.task.Checkpoint()
	}
	return nil
}

func (c *call) stopTimer() {
	if c.timer != nil {
		c.timer.Stop()
	}
}
