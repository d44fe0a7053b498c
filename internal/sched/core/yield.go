package core

import (
	"fmt"
	"os"
	"runtime"
	"time"

	"github.com/greenhub/greenhub/internal/sched/fault"
)

// mostIgnored is how many Sleep and Yield calls in a row may fail before
// the loop around them is taken for one that would never end.
const mostIgnored = 100

// Checkpoint returns t's cancellation, if any, as the failure of a call.
func (t *Task) Checkpoint() error {
	if t != nil && t.readExtras().scopes.Check() {
		return t.fail()
	}
	return nil
}

// fail returns the cause of t's cancellation. A repeated failure yields first,
// so that a careless retry loop cannot freeze the hub.
func (t *Task) fail() error {
	if t.lastCallFailed && t.kind == guest {
		runtime.Gosched()
	} else if t.lastCallFailed {
		t.GiveWay()
	}
	t.lastCallFailed = true
	return t.extras().scopes.Cause(true)
}

// GiveWay lets everything that is ready run, if t is a greenlet. It cannot fail.
func (t *Task) GiveWay() {
	if t.IsGreenlet() {
		t.hub.Push(Job{Task: t})
		t.hub.baton.Suspend(t)
		t.noticeName()
	}
}

// Yield goes to the back of the ready queue. From then on t is as good as woken,
// so a cancellation that comes meanwhile fails its next call, not this one.
func (t *Task) Yield() error {
	if t.InCallback() {
		return fault.ErrCannotBlock
	}
	if t != nil {
		if t.readExtras().scopes.Check() {
			return t.countIgnored(t.fail())
		}
		t.lastCallFailed = false
		t.ignored = 0
	}
	if !t.IsGreenlet() {
		runtime.Gosched()
		return nil
	}
	// This repeats GiveWay and Push, to save two calls in the commonest switch.
	t.hub.Collect()
	t.hub.ready.Push(Job{Task: t})
	t.hub.baton.Suspend(t)
	t.noticeName()
	return nil
}

// Sleep parks for d on t's clock, or yields if d is not positive.
func (t *Task) Sleep(d time.Duration) error {
	if d <= 0 {
		return t.Yield()
	}
	if t == nil {
		time.Sleep(d)
		return nil
	}
	if t.hub != nil {
		d = t.hub.after(d)
	}
	w := t.NewWaiter()
	if w.enter("Sleep", Inside|Pause, min(d, forever-1)) {
		timeouts := int(t.readExtras().timeouts)
		t.hub.idle.timeoutsAroundSleep += timeouts
		t.hub.baton.Suspend(t)
		t.hub.idle.timeoutsAroundSleep -= timeouts
	}
	err := w.task.outcome(Inside)
	if err == os.ErrDeadlineExceeded { //nolint:errorlint // a cancellation's cause may wrap it
		err = nil
	}
	return t.countIgnored(err)
}

// countIgnored counts the failures of Sleep and Yield, whose errors are the easiest to ignore,
// and panics once there have been too many in a row. It returns err.
func (t *Task) countIgnored(err error) error {
	if err == nil || t.kind == callback {
		t.ignored = 0
		return err
	}
	t.ignored++
	if t.ignored >= mostIgnored {
		t.ignored = 0
		panic(fmt.Errorf("greenlet: %d Sleep or Yield calls in a row failed; return when they do, instead of ignoring: %w", mostIgnored, err))
	}
	return err
}
