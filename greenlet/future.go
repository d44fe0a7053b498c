package greenlet

// Future is a greenlet that computes a value.
type Future[T any] struct {
	*Greenlet
	value T
}

// Async is [Spawn] for a function with a result. Its error is kept for
// [Future.Get], and does not go to the hub's error handler; a panic does.
func Async[T any](fn func() (T, error)) *Future[T] {
	if fn == nil {
		panic("greenlet: Async needs a function, not nil")
	}
	f := new(Future[T])
	t := newTask("Async", func() (err error) {
		f.value, err = fn()
		return err
	})
	f.Greenlet = (*Greenlet)(t)
	t.Claim()
	t.Start()
	return f
}

// Get parks until the greenlet ends, and returns its value and outcome. If the
// caller is killed or timed out first, Get returns that and leaves it running.
func (f *Future[T]) Get() (T, error) {
	if err := f.task().Wait("Future.Get"); err != nil {
		var zero T
		return zero, err
	}
	return f.value, f.Err()
}
