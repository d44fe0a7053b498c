package hub

import "github.com/greenhub/greenhub/internal/sched"

// Test for these with [errors.Is]: most arrive wrapped.
var (
	// ErrKilled fails the blocking calls of a greenlet that has been killed.
	ErrKilled = sched.ErrKilled

	// ErrTimeout fails the blocking calls inside a timeout that has expired.
	// It is a [net.Error], and also matches [context.DeadlineExceeded].
	ErrTimeout = sched.ErrTimeout

	// ErrDeadlock reports a hub that nothing inside can wake and nobody holds.
	// Its text lists what each greenlet waits for. See [WithStrictDeadlock].
	ErrDeadlock = sched.ErrDeadlock

	// ErrNested is returned by [Run] inside a hub.
	ErrNested = sched.ErrNested

	// ErrClosed is returned by [Hub.Post] and [Hub.Do] once main and the greenlets
	// that it left have ended.
	ErrClosed = sched.ErrClosed

	// ErrCannotBlock fails a call that would park a callback, microtask or hook.
	ErrCannotBlock = sched.ErrCannotBlock

	// ErrShutdownTimeout is returned by [Run] when greenlets outlive the grace
	// period. Its text names them. They are never resumed, and it is the error
	// that Join and [Hub.Do] give for them.
	ErrShutdownTimeout = sched.ErrShutdownTimeout

	// ErrGoexit is the value of a [PanicError] made by [runtime.Goexit].
	ErrGoexit = sched.ErrGoexit
)

// PanicError is the error of a greenlet or callback that panicked or called
// [runtime.Goexit]. Its field Value holds what was passed to panic, and Stack
// the stack trace as a []byte. It wraps Value if that is an error.
type PanicError = sched.PanicError
