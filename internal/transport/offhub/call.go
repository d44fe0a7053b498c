// Package offhub makes blocking calls for greenlets, on plain goroutines. A caller that is cancelled
// leaves at once. Its call goes on, and the next caller inherits the result, so nothing is lost.
//
// [Call] is that rule for any function. [Reader] and [Writer] add buffers of their own, so that a
// goroutine never touches the memory of a caller who has left. Like a wait.Gate, the three have no
// lock of their own: their owner holds one around every method. They never park either. The owner
// is told when a call has ended, and decides who waits for that, and for how long.
//
// [Conn] and [Listener] are two such owners, for connections and listeners that block natively.
package offhub

import (
	"net"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// A Result is the outcome of a call.
type Result[T any] struct {
	Value T
	Err   error // net.ErrClosed if the function did not return
	Crash error // its panic, if it had one
}

// Get returns what the function returned, or repeats its panic in the caller.
func (r Result[T]) Get() (T, error) {
	if r.Crash != nil {
		panic(r.Crash)
	}
	return r.Value, r.Err
}

// A Call runs one function at a time on a goroutine, and keeps its result until somebody takes it.
// It goes from idle to busy to ready, and is idle again after Take.
type Call[T any] struct {
	mu    *native.Mutex // the owner's, which guards the rest
	ended func()

	busy, ready bool
	result      Result[T] // the goroutine owns it while busy
}

// Init must come before the first Start. Each time that c becomes ready, its goroutine runs ended
// with mu held. ended may take the result, and start the next call.
func (c *Call[T]) Init(mu *native.Mutex, ended func()) {
	c.mu = mu
	c.ended = ended
}

// Idle reports whether there is nothing to inherit: no call is under way, and no result is kept.
func (c *Call[T]) Idle() bool { return !c.busy && !c.ready }

// Busy reports whether a call is under way.
func (c *Call[T]) Busy() bool { return c.busy }

// Ready reports whether a result is kept.
func (c *Call[T]) Ready() bool { return c.ready }

// Start has a goroutine run fn, without the lock. If c is not idle it does nothing, and the caller
// inherits the earlier call.
func (c *Call[T]) Start(fn func() (T, error)) {
	if !c.Idle() {
		return
	}
	c.busy = true
	c.result.Err = net.ErrClosed // this stands if fn does not return
	native.Go(func() {
		defer c.end()
		c.result.Value, c.result.Err = fn()
	})
}

// end is deferred by the goroutine. The frames from here to a wake-up are kept few and small, since
// growing the stack of each new goroutine would add a good part to the cost of a call.
func (c *Call[T]) end() {
	if recovered := recover(); recovered != nil {
		c.result.Crash = fault.Panic(recovered)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.busy = false
	c.ready = true
	c.ended()
}

// Peek returns the result that is kept, or a zero one, and leaves it for Take.
func (c *Call[T]) Peek() Result[T] {
	if !c.ready {
		return Result[T]{}
	}
	return c.result
}

// Take returns the result that is kept, or a zero one, and forgets it.
func (c *Call[T]) Take() Result[T] {
	if !c.ready {
		return Result[T]{}
	}
	result := c.result
	c.ready = false
	c.result = Result[T]{}
	return result
}
