package syncshim

// Result is a value or an error that any number of callers can wait for. The
// zero value is not set.
//
// Setting it again changes what later calls of Get return; a waiter keeps the
// outcome that woke it.
type Result[T any] struct{ latch latch[outcome[T]] }

type outcome[T any] struct {
	value T
	err   error
}

// Set stores value and wakes every waiter, oldest first. It never switches.
func (r *Result[T]) Set(value T) { r.latch.set(outcome[T]{value: value}) }

// SetError is Set for a failure. It panics if err is nil.
func (r *Result[T]) SetError(err error) {
	if err == nil {
		panic("syncshim: Result.SetError with a nil error; use Set for a success")
	}
	r.latch.set(outcome[T]{err: err})
}

// IsSet reports whether Get would return without waiting.
func (r *Result[T]) IsSet() bool { return r.latch.ready() }

// Get parks until r is set, and returns its value or its error. If the caller
// is killed or timed out first, Get returns that error instead.
func (r *Result[T]) Get() (T, error) {
	given, err := r.latch.wait("Result.Get")
	if err != nil {
		var zero T
		return zero, err
	}
	return given.value, given.err
}

// Wait parks until r is set. It fails only if the caller is killed or timed out
// first, which tells that apart from an error stored in r.
func (r *Result[T]) Wait() error {
	_, err := r.latch.wait("Result.Wait")
	return err
}

// OnReady is [Event.OnReady] for a Result, which is ready once it is set.
func (r *Result[T]) OnReady(notify func()) (stop func()) { return r.latch.onReady(notify) }
