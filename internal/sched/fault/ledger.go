package fault

import (
	"fmt"
	"slices"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/base/native"
)

// Ledger is a hub's failures that nobody has seen yet. Any goroutine may use it.
type Ledger struct {
	Queue func(*Failure) // arranges for the error handler to be given one, through Deliver
	Log   func(error)    // stands in for the handler once the ledger is closed

	mu     native.Mutex
	open   list.List[*Failure] // oldest first
	closed bool
}

// Failure follows an error until someone takes it or the error handler has it.
// It does not point to its greenlet, so that a forgotten one can be collected.
type Failure struct {
	ledger *Ledger // whose lock guards the rest

	err      error // nil until the greenlet has failed
	claims   int   // callers that have promised to return it
	holds    int   // greenlets and groups that may yet look at it
	kept     bool  // a Future has it, and nobody has waited for that
	reported bool  // the error handler's call is queued
	settled  bool  // it was taken, or the error handler has it
	undo     []func()
	node     list.Node[*Failure]
}

// New returns the record of a failure that may come.
func (l *Ledger) New() *Failure { return &Failure{ledger: l} }

// Report gives err to the error handler.
func (l *Ledger) Report(err error) { l.New().update(func(f *Failure) { f.err = err }) }

// Claim promises a call of Settle or Unclaim, until which f waits.
func (f *Failure) Claim() { f.update(func(f *Failure) { f.claims++ }) }

// Unclaim withdraws one Claim.
func (f *Failure) Unclaim() { f.update(func(f *Failure) { f.claims-- }) }

// Keep makes f wait, unless it is a panic, until a Hold takes over.
func (f *Failure) Keep() { f.update(func(f *Failure) { f.kept = true }) }

// Hold makes f wait until release is called.
func (f *Failure) Hold() (release func()) {
	f.update(func(f *Failure) {
		f.holds++
		f.kept = false
	})
	return func() { f.update(func(f *Failure) { f.holds-- }) }
}

// Forget reports f, which nobody can take any more.
func (f *Failure) Forget() {
	f.update(func(f *Failure) {
		f.claims = 0
		f.holds = 0
		f.kept = false
	})
}

// Open says that who has failed with err, and returns whether f waits to be taken.
func (f *Failure) Open(who string, err error) (waits bool) {
	return f.update(func(f *Failure) {
		f.err = &namedError{who, err}
		f.kept = f.kept && !IsPanic(err)
	})
}

// namedError says which greenlet failed. It is formatted only if someone looks.
type namedError struct {
	who string
	err error
}

func (e *namedError) Error() string { return fmt.Sprintf("%s: %v", e.who, e.err) }
func (e *namedError) Unwrap() error { return e.err }

// update applies change, and reports f if nobody is left who could take it.
func (f *Failure) update(change func(*Failure)) (waits bool) {
	l := f.ledger
	l.mu.Lock()
	change(f)
	open := f.err != nil && !f.reported && !f.settled
	if open && f.node.Value == nil {
		f.node.Value = f
		l.open.PushBack(&f.node)
	}
	closed := l.closed
	held := (f.holds > 0 || f.kept) && !closed
	due := open && f.claims == 0 && !held
	f.reported = f.reported || due
	l.mu.Unlock()

	switch {
	case due && closed:
		f.Deliver(l.Log)
	case due:
		l.Queue(f)
	}
	return open && !due
}

// Deliver passes f to handle, unless it was taken since it was reported.
func (f *Failure) Deliver(handle func(error)) {
	if f.Settle() {
		handle(f.err)
	}
}

// Settle keeps f from the error handler, and reports whether it was the first to.
func (f *Failure) Settle() bool {
	f.ledger.mu.Lock()
	first := !f.settled
	undo := f.undo
	f.settled = true
	f.undo = nil
	f.ledger.open.Remove(&f.node)
	f.ledger.mu.Unlock()
	for _, step := range undo {
		step()
	}
	return first
}

// OnSettle calls undo once f is settled, which it may be already.
func (f *Failure) OnSettle(undo func()) {
	f.ledger.mu.Lock()
	settled := f.settled
	if !settled {
		f.undo = append(f.undo, undo)
	}
	f.ledger.mu.Unlock()
	if settled {
		undo()
	}
}

// selectOpen returns the failures that chosen, called under the lock, accepts.
func (l *Ledger) selectOpen(chosen func(*Failure) bool) []*Failure {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(l.open.All()), func(f *Failure) bool { return !chosen(f) })
}

// ReportHeld reports the failures that are only held or kept, and returns whether there were
// any. It is for a hub whose greenlets have all ended. It leaves the claimed ones, since any
// claim by then is that of a caller outside the hub, who will honour it.
func (l *Ledger) ReportHeld() bool {
	held := l.selectOpen(func(f *Failure) bool { return f.claims == 0 && !f.reported })
	for _, f := range held {
		f.Forget()
	}
	return len(held) > 0
}

// Close passes to handle what the error handler will now never get. In an
// abandoned hub, those who claimed a failure may never run either.
func (l *Ledger) Close(abandoned bool, handle func(error)) {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	for _, f := range l.selectOpen(func(f *Failure) bool { return abandoned || f.claims == 0 }) {
		f.Deliver(handle)
	}
}
