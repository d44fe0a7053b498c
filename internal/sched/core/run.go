package core

import (
	"fmt"

	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Run is the whole life of a greenlet, on the goroutine that the baton gave it.
// Its frame lies under all the greenlet's own, so it leaves the work to others.
func (t *Task) Run() {
	t.begin()
	defer t.leave() // deferred on its own, since a watcher may call runtime.Goexit in finish
	defer t.finish()
	t.classify(t.fn())
}

func (t *Task) begin() {
	t.hub.Take(t)
	t.runner.Store(t.hub.holder.Load())
	t.hub.observer.Running(t)
}

// classify records what t's function returned, and whether that is a failure.
func (t *Task) classify(err error) {
	if err != nil {
		t.notAFailure, t.err = t.extras().scopes.Classify(err) // calls err's methods, which may panic too
	}
	t.returned = true
}

// finish ends t, whether its function returned, panicked or called runtime.Goexit.
func (t *Task) finish() {
	if !t.returned {
		t.err = fault.Panic(recover())
		stoppedHub := t != t.hub.main && t.hub.stopIfGoexit(fmt.Errorf("%s: %w", t, t.err))
		if stoppedHub {
			t.SuppressReport() // Run returns the error
		}
	}
	t.end(t.err, t.notAFailure)
}

func (t *Task) leave() {
	t.hub.observer.Ended(t)
	if t == t.hub.main {
		t.hub.Stop(nil)
	}
}
