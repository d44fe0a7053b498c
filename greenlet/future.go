package greenlet

import "github.com/greenhub/greenhub/internal/sched/wait"

// Future is a greenlet that computes a value.
type Future[T any] struct {
	*Greenlet
	value T
}

// Async is [Spawn] for a function with a result. Its error is kept for
// [Future.Get]. If nobody takes it, it goes to the hub's error handler once the
// Future is garbage, a greenlet that waited for it has ended, or the hub ends.
// A panic that nobody is waiting for goes there at once.
func Async[T any](fn func() (T, error)) *Future[T] {
	checkFunc("Async", fn != nil)
	f := new(Future[T])
	t := newTask("Async", func() (err error) {
		f.value, err = fn()
		return err
	})
	f.Greenlet = (*Greenlet)(t)
	t.Record().Keep()
	t.Start()
	return f
}

// Get parks until the greenlet ends, and returns its value and outcome. If the
// caller is killed or timed out first, Get returns that and leaves it running.
func (f *Future[T]) Get() (T, error) {
	if err := wait.Join(f.task(), "Future.Get"); err != nil {
		var zero T
		return zero, err
	}
	return f.value, f.Err()
}
