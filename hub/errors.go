package hub

import (
	"fmt"

	"github.com/greenhub/greenhub/internal/sched/fault"
)

// Test for these with [errors.Is]: most arrive wrapped.
var (
	// ErrKilled fails the blocking calls of a greenlet that has been killed.
	// It also matches [context.Canceled].
	ErrKilled = fault.ErrKilled

	// ErrTimeout fails the blocking calls inside a timeout that has expired.
	// It is a [net.Error], and also matches [context.DeadlineExceeded].
	ErrTimeout = fault.ErrTimeout

	// ErrDeadlock reports a hub in which nothing can wake a greenlet, and on which
	// there is no [Hub.Hold]. Its text lists what each greenlet waits for.
	// See [WithStrictDeadlock].
	ErrDeadlock = fault.ErrDeadlock

	// ErrNested is returned by [Run] inside a hub.
	ErrNested = fault.ErrNested

	// ErrClosed is returned by [Hub.Post] and [Hub.Do] once main and the greenlets
	// that it left have ended.
	ErrClosed = fault.ErrClosed

	// ErrCannotBlock fails a call that would park a callback, microtask or hook.
	ErrCannotBlock = fault.ErrCannotBlock

	// ErrShutdownTimeout is returned by [Run] when greenlets outlive the grace
	// period. Its text names them. For each that is stuck in one of Go's own
	// waits, it also gives the line of source and what to change. The greenlets
	// are never resumed, and Join and [Hub.Do] return this error for them. The
	// error that a server returns when it gives up on its handlers matches it too.
	ErrShutdownTimeout = fault.ErrShutdownTimeout

	// ErrGoexit is the value of a [PanicError] made by [runtime.Goexit].
	ErrGoexit = fault.ErrGoexit
)

// PanicError is the error of a greenlet or callback that panicked or called [runtime.Goexit].
type PanicError struct {
	Value any    // what was passed to panic, or [ErrGoexit]
	Stack []byte // the goroutine's stack at that moment
}

func init() {
	fault.RegisterPanic(func(value any, stack []byte) *PanicError { return &PanicError{value, stack} })
}

// Error returns the value and the stack.
func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack) }

// Unwrap returns Value if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}
