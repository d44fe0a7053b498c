package core

import (
	"fmt"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// phase is where a task is in the call of its function.
type phase uint8

const (
	wakeful  phase = iota
	drowsy         // its calls may doze
	dozing         // from Waiter.Doze until the function is called again
	returned       // for the last time, with no panic or runtime.Goexit
)

// Run runs t on the goroutine that the baton gave it, until t has ended or is [Task.Dozing].
// Its frame lies under all the greenlet's own, so it leaves the work to others.
func (t *Task) Run() {
	t.begin()
	defer t.leave() // deferred on its own, since a watcher may call runtime.Goexit in finish
	defer t.finish()
	for t.returnedToRunAgain(native.CallProgram(t.fn)) {
		// Its wait was over before it could doze.
	}
}

func (t *Task) begin() {
	t.hub.Take(t)
	t.runner.Store(t.hub.holder.Load())
	t.hub.observer.Running(t)
	if t.Dozing() {
		t.rouse()
	}
}

// returnedToRunAgain takes the result of t's function, and reports whether to call that again at once.
func (t *Task) returnedToRunAgain(err error) bool {
	switch {
	case !t.Dozing():
		t.classify(err)
	case t.waiting == 0:
		t.rouse()
		return true
	default:
		t.runner.Store(0)
	}
	return false
}

// classify records what t's function returned, and whether that is a failure.
func (t *Task) classify(err error) {
	if err != nil {
		t.notAFailure, t.err = t.extras().scopes.Classify(err) // calls err's methods, which may panic too
	}
	t.phase = returned
}

// finish ends t, whether its function returned, panicked or called runtime.Goexit.
func (t *Task) finish() {
	if t.Dozing() {
		return
	}
	if t.phase != returned {
		t.err = fault.Panic(recover())
		stoppedHub := t != t.hub.main && t.hub.stopIfGoexit(fmt.Errorf("%s: %w", t, t.err))
		if stoppedHub {
			t.SuppressReport() // Run returns the error
		}
	}
	t.end(t.err, t.notAFailure)
}

func (t *Task) leave() {
	t.hub.observer.Left(t)
	if t == t.hub.main {
		t.hub.Stop(nil)
	}
}
