package wait

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Detach runs fn on a plain goroutine with the caller's Context, and parks the
// caller until fn returns. A panic or Goexit in fn continues in the caller. A
// caller that is cancelled already fails without calling fn.
func Detach[T any](reason string, fn func(context.Context) (T, error)) (value T, err error) {
	t := core.Current()
	if t.InCallback() {
		return value, fault.ErrCannotBlock
	}
	if err := t.Checkpoint(); err != nil {
		return value, err
	}
	ctx := t.Context()
	if t.Hub() == nil {
		return fn(ctx)
	}

	var crash error
	w := t.NewWaiter()
	native.Go(func() {
		returned := false
		defer func() {
			if !returned {
				crash = fault.Panic(recover())
			}
			w.Wake()
		}()
		value, err = fn(ctx)
		returned = true
	})
	// Switch lets others run even if fn has returned already, so that the order does not depend
	// on a race between threads.
	_ = w.Park(reason, core.Work|core.Shielded|core.Switch, time.Time{})

	if errors.Is(crash, fault.ErrGoexit) {
		runtime.Goexit()
	} else if crash != nil {
		panic(crash) // keeps the stack of the goroutine that panicked
	}
	return value, err
}

// Close runs a close that may block off the hub, whatever cancels the caller. A
// callback cannot wait for it, so there Close leaves it to Finish and returns nil.
func Close(reason string, closeNow func() error) error {
	detached := func() error {
		_, err := Detach(reason, func(context.Context) (struct{}, error) { return struct{}{}, closeNow() })
		return err
	}
	switch t := core.Current(); {
	case t.Hub() == nil:
		return closeNow()
	case t.InCallback():
		Finish(t.Hub(), reason, detached)
		return nil
	}
	return core.Shield(detached)
}

// Finish runs fn behind a shield, in a new greenlet of h that nothing keeps from
// starting, for work that a call has promised and could not wait for. A shutdown
// waits for it, and names it if it outlasts the grace. The caller holds the baton.
func Finish(h *core.Hub, name string, fn func() error) {
	t := h.NewTask(func() error { return core.Shield(fn) })
	t.SetName(name)
	t.StartAnyway(true)
}
