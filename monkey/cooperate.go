package monkey

import (
	"context"
	"io"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/patch"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// cooperate makes a call that blocks in Go's own ways, parking only the caller.
// If the caller is cancelled, interrupt must make the call return.
func cooperate[T any](reason string, interrupt func(cause error), call func() (T, error)) (T, error) {
	if t := core.Current(); Patched() && t.IsGreenlet() {
		return callPatched(t, interrupt, call)
	}
	watched := func(scope context.Context) (T, error) {
		native.Hide()
		stop := context.AfterFunc(scope, func() { interrupt(context.Cause(scope)) })
		native.Reveal()
		defer stop()
		value, err := call()
		if failed(err) && scope.Err() != nil {
			err = context.Cause(scope)
		}
		return value, err
	}
	if !Patched() {
		return wait.Detach(reason, watched)
	}
	var zero T
	if core.Current().InCallback() {
		return zero, fault.ErrCannotBlock
	}
	if err := core.Current().Checkpoint(); err != nil {
		return zero, err
	}
	return watched(core.Current().Context())
}

// failed reports whether err is a failure, and not merely the end of a body.
func failed(err error) bool {
	return err != nil && err != io.EOF //nolint:errorlint // io.EOF is never wrapped
}

// callPatched is cooperate for t, a greenlet of a patched build. There, a cancellation
// does not interrupt a deferred call.
func callPatched[T any](t *core.Task, interrupt func(cause error), call func() (T, error)) (value T, err error) {
	abort := func(cause error) { go interrupt(cause) } // interrupt may wait, and abort must not
	cause := patch.Call(t, abort, func() bool {
		value, err = call()
		return failed(err)
	})
	if cause != nil {
		return value, cause
	}
	if err == nil && t.Cancelled() != nil {
		wait.Retract(t) // call succeeded, although the cancellation may have failed one of its waits
	}
	return value, err
}

// cooperateInCleanup is like cooperate, but also makes the call in a cancelled
// greenlet and in a callback, as a clean-up requires.
func cooperateInCleanup(reason string, call func() error) error {
	if core.Current().InCallback() { // call may wait for a greenlet, and a callback keeps the baton
		native.Go(func() { _ = call() })
		return nil
	}
	if !core.Current().IsGreenlet() {
		return call()
	}
	return core.Shield(func() error {
		_, err := cooperate(reason, func(error) {}, func() (struct{}, error) { return struct{}{}, call() })
		return err
	})
}
