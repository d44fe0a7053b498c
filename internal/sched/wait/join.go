package wait

import (
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// For parks the caller, who may be anyone but t, until t ends. A failure of t's is
// then held for as long as the caller lives.
func For(t *core.Task, reason string) error { return await(t, reason, false) }

// Join is For for a caller who goes on to return t's error.
func Join(t *core.Task, reason string) error { return await(t, reason, true) }

type joiner struct {
	core.Watch
	waiter core.Waiter
	holder *core.Task // the caller, if it is a greenlet
	takes  bool       // the caller goes on to return the error
}

func await(t *core.Task, reason string, takes bool) error {
	if t.Dead() && t.Failure() == nil {
		return nil
	}
	caller := core.Current()
	if caller == t && !t.Dead() {
		panic("greenlet: a greenlet cannot wait for its own end; return from it instead")
	}
	j := &joiner{waiter: caller.NewWaiter(), takes: takes}
	if caller.IsGreenlet() {
		j.holder = caller
	}
	if !j.Start(t, j) {
		j.Ended(t)
		return nil
	}
	kind := core.Inside
	if caller.Hub() != t.Hub() {
		kind = core.Outside
	}
	err := j.waiter.Park(reason, kind, time.Time{})
	if err != nil {
		j.Stop()
	}
	return err
}

// Ended decides the fate of a failure before the hub can report it, though the
// joiner reads it only when it resumes.
func (j *joiner) Ended(t *core.Task) {
	woke := j.waiter.Wake()
	switch {
	case !woke: // the joiner was cancelled first
	case j.takes:
		_ = TakeErr(t)
	default:
		HoldFailure(t, j.holder)
	}
}

// HoldFailure makes the failure of t, which has ended, wait for TakeErr while waiter
// lives. A nil waiter stands for one whose end cannot be seen.
func HoldFailure(t, waiter *core.Task) {
	if t.Failure() == nil {
		return
	}
	release := t.Record().Hold()
	if waiter == nil {
		return
	}
	watch := waiter.OnEnd(func(*core.Task) { release() })
	t.Record().OnSettle(func() { watch.Stop() })
	if watch == nil {
		release()
	}
}

// TakeErr is t.Err for a caller who passes the error on, so that the error handler need not get it.
func TakeErr(t *core.Task) error {
	if t.Failure() != nil {
		t.SuppressReport()
	}
	return t.Err()
}
