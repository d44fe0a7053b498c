package osshim

import (
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// event is set once, by a plain goroutine, so waiting for it is no deadlock.
type event struct {
	mu      native.Mutex
	done    bool
	waiters wait.Queue[struct{}]
}

func (e *event) set() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.done = true
	e.waiters.ServeAll(struct{}{})
}

func (e *event) isSet() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.done
}

func (e *event) wait(reason string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.done {
		return nil
	}
	_, err := e.waiters.Wait(&e.mu, reason, core.Outside, struct{}{})
	return err
}
