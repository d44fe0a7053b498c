package sched

import (
	"fmt"
	"runtime"
	"time"
)

const (
	// ioCallsPerSwitch keeps an always-ready socket from starving the hub.
	ioCallsPerSwitch = 64
	// mostIgnored is how many Sleep and Yield calls in a row may fail before
	// the loop around them is taken for one that would never end.
	mostIgnored = 100
)

// Checkpoint returns the caller's cancellation, if any.
func Checkpoint() error { return Current().Checkpoint() }

// Checkpoint returns t's cancellation, if any, as the failure of a call.
func (t *Task) Checkpoint() error {
	if t == nil {
		return nil
	}
	if t.checkContexts(); t.cancelled.Load() {
		return t.fail()
	}
	return nil
}

// fail returns the cause of t's cancellation. A repeated failure yields first,
// so that a careless retry loop cannot freeze the hub.
func (t *Task) fail() error {
	if t.failed {
		t.requeue()
	}
	t.failed = true
	return t.cancellation(true)
}

// BeginIO starts a socket call.
func (t *Task) BeginIO() error {
	if t == nil {
		return nil
	}
	if t.ioStreak++; t.ioStreak > ioCallsPerSwitch && t.kind == greenlet {
		t.requeue()
	}
	return t.Checkpoint()
}

// requeue lets everything that is ready run, whatever t's cancellation.
func (t *Task) requeue() {
	switch {
	case t == nil || t.kind == guest:
		runtime.Gosched()
	case t.kind == greenlet:
		t.hub.push(job{task: t})
		t.suspend()
		t.refreshLabel()
	}
}

// Yield goes to the back of the ready queue. From then on t is as good as woken,
// so a cancellation that comes meanwhile fails its next call, not this one.
func (t *Task) Yield() error {
	if t != nil && t.kind == callback {
		return ErrCannotBlock
	}
	if err := t.Checkpoint(); err != nil {
		return t.tally(err)
	}
	if t.IsGreenlet() {
		// This is requeue, spelt out: after a switch, every return is mispredicted.
		t.hub.push(job{task: t})
		t.ioStreak = 0
		t.hub.baton.suspend(t)
		t.refreshLabel()
	} else {
		runtime.Gosched()
	}
	if t != nil {
		t.failed, t.ignored = false, 0
	}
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
	_, err := t.NewWaiter().park("Sleep", min(d, forever-1), nil)
	return t.tally(err)
}

// tally counts the failures of Sleep and Yield, whose errors are the easiest
// to ignore.
func (t *Task) tally(err error) error {
	if err == nil || t.kind == callback {
		t.ignored = 0
		return err
	}
	if t.ignored++; t.ignored >= mostIgnored {
		t.ignored = 0
		panic(fmt.Errorf("greenlet: %d Sleep or Yield calls in a row failed; return when they do, instead of ignoring: %w", mostIgnored, err))
	}
	return err
}

// Pace lets everything that is ready run, if t is a greenlet. It cannot fail.
func (t *Task) Pace() {
	if t.IsGreenlet() {
		t.requeue()
	}
}
