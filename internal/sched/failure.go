package sched

import (
	"runtime"
	"time"

	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
)

// groupPatience is how long a failure waits in a group for a Join to return it.
const groupPatience = 250 * time.Millisecond

// failure follows an error until someone takes it or the error handler has it.
// It does not point to its Task, so that a forgotten one can be collected.
type failure struct {
	hub *Hub

	// Guarded by the ledger's lock.
	err      error // nil until the greenlet has failed
	claims   int   // callers that have promised to return it
	holds    int   // greenlets and groups that may yet look at it
	kept     bool  // a Future has it, and nobody has waited for that
	reported bool  // the error handler's call is queued
	settled  bool  // it was taken, or the error handler has it
	undo     []func()
	node     list.Node[*failure]
}

// ledger is a hub's failures that are not settled, oldest first.
type ledger struct {
	mu     native.Mutex
	open   list.List[*failure]
	closed bool // the error handler will not run again
}

// taskError says which greenlet failed. It is formatted only if someone looks.
type taskError struct {
	who string
	err error
}

func (e *taskError) Error() string { return e.who + ": " + e.err.Error() }
func (e *taskError) Unwrap() error { return e.err }

// failure returns t's record, which is made on demand.
func (t *Task) failure() *failure {
	if t.record.Load() == nil {
		t.record.CompareAndSwap(nil, &failure{hub: t.hub})
	}
	return t.record.Load()
}

// Failure returns t's outcome, unless t lives or only gave in to its own kill.
// Like Err, it leaves the error to be reported. Any goroutine may call it, as it
// may the methods below.
func (t *Task) Failure() error {
	if !t.Dead() || t.excused {
		return nil
	}
	return t.err
}

// TakeErr is Err for a caller who passes the error on, which the error handler
// then need not.
func (t *Task) TakeErr() error {
	if t.Failure() != nil {
		t.failure().settle()
	}
	return t.Err()
}

// Dismiss keeps t's failure, if it has one in the end, from the error handler.
func (t *Task) Dismiss() { t.failure().settle() }

// Claim promises a call of TakeErr or Unclaim. Until then a failure of t's waits.
func (t *Task) Claim() { t.failure().update(func(f *failure) { f.claims++ }) }

// Unclaim withdraws one Claim.
func (t *Task) Unclaim() { t.failure().update(func(f *failure) { f.claims-- }) }

// Keep makes a failure of t's wait for TakeErr, until t is collected, someone who
// waited for t ends, or the hub does.
func (t *Task) Keep() { t.failure().update(func(f *failure) { f.kept = true }) }

// HoldFor makes the failure of t, which has ended, wait for TakeErr while waiter
// lives. A nil waiter stands for one whose end cannot be seen.
func (t *Task) HoldFor(waiter *Task) {
	t.hold(func(release func()) (undo func()) {
		if waiter == nil {
			return nil
		}
		watch := waiter.OnEnd(func(*Task) { release() })
		if watch == nil {
			release()
		}
		return func() { watch.Stop() }
	})
}

// HoldBriefly is HoldFor a group, which must not sit on a failure. The hub of a
// test makes an exception while the group is joined.
func (t *Task) HoldBriefly(joined func() bool) {
	h := t.hub
	t.hold(func(release func()) (undo func()) {
		timer := h.NewNetworkTimer(func() {
			if !h.config.PatientJoins || !joined() {
				release()
			}
		})
		timer.Reset(groupPatience)
		return func() { timer.Stop() }
	})
}

func (t *Task) hold(arrange func(release func()) (undo func())) {
	if t.Failure() == nil {
		return
	}
	f := t.failure()
	f.update(func(f *failure) { f.holds, f.kept = f.holds+1, false })
	undo := arrange(func() { f.update(func(f *failure) { f.holds-- }) })
	if undo != nil && !f.onSettle(undo) {
		undo()
	}
}

// publishFailure is the last step of a failed greenlet, once its watchers have
// had the chance to take or hold the error.
func (t *Task) publishFailure() {
	_, panicked := t.err.(*PanicError) //nolint:errorlint // one that is passed on is an ordinary error
	f, err := t.failure(), &taskError{t.String(), t.err}
	waits := f.update(func(f *failure) { f.err, f.kept = err, f.kept && !panicked })
	if waits && t.hub.config.Clock == nil { // the collector must not decide the order on virtual time
		if cleanup := runtime.AddCleanup(t, (*failure).forget, f); !f.onSettle(cleanup.Stop) {
			cleanup.Stop()
		}
	}
}

// forget is for a failure that nobody can take any more.
func (f *failure) forget() { f.update(func(f *failure) { f.claims, f.holds, f.kept = 0, 0, false }) }

// Report queues a call of the error handler. Any goroutine may call it.
func (h *Hub) Report(err error) { (&failure{hub: h}).update(func(f *failure) { f.err = err }) }

// update applies change, and reports f if nobody is left who could take it. It
// returns whether f waits to be taken.
func (f *failure) update(change func(*failure)) (waits bool) {
	l := &f.hub.ledger
	l.mu.Lock()
	change(f)
	open := f.err != nil && !f.reported && !f.settled
	if open && f.node.Value == nil {
		f.node.Value = f
		l.open.PushBack(&f.node)
	}
	due, closed := open && f.claims == 0 && (f.holds == 0 && !f.kept || l.closed), l.closed
	f.reported = f.reported || due
	l.mu.Unlock()

	switch {
	case due && closed:
		f.deliver(f.hub.logError)
	case due:
		f.hub.queueReport(f)
	}
	return open && !due
}

// deliver passes f to handle, unless it was taken since it was reported.
func (f *failure) deliver(handle func(error)) {
	if f.settle() {
		handle(f.err)
	}
}

// settle reports whether it was the first to.
func (f *failure) settle() bool {
	l := &f.hub.ledger
	l.mu.Lock()
	first, undo := !f.settled, f.undo
	f.settled, f.undo = true, nil
	l.open.Remove(&f.node)
	l.mu.Unlock()
	for _, step := range undo {
		step()
	}
	return first
}

// onSettle arranges a call of undo, or reports false if f is settled already.
func (f *failure) onSettle(undo func()) bool {
	l := &f.hub.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	if !f.settled {
		f.undo = append(f.undo, undo)
	}
	return !f.settled
}

// selectOpen returns the failures that chosen, called under the lock, accepts.
func (l *ledger) selectOpen(chosen func(*failure) bool) (failures []*failure) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for f := range l.open.All() {
		if chosen(f) {
			failures = append(failures, f)
		}
	}
	return failures
}

// reportHeld is for a hub whose greenlets have all ended, and reports whether it
// found anything. A claim now is that of a caller outside, who will honour it.
func (l *ledger) reportHeld() bool {
	held := l.selectOpen(func(f *failure) bool { return f.claims == 0 && !f.reported })
	for _, f := range held {
		f.forget()
	}
	return len(held) > 0
}

// close returns the errors that the error handler will now never get. In an
// abandoned hub, those who claimed one may never run either.
func (l *ledger) close(abandoned bool) (errs []error) {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	for _, f := range l.selectOpen(func(f *failure) bool { return abandoned || f.claims == 0 }) {
		f.deliver(func(err error) { errs = append(errs, err) })
	}
	return errs
}
