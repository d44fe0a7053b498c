// Package wait is what every lock, pool, timer, socket and server waits with: one
// [Queue], one [Gate], and [Detach] for a call that must run off the hub.
//
// A Queue or Gate has no lock of its own. Its owner holds one around every call,
// and passes it to those that park, which let go of it meanwhile.
package wait

import (
	"iter"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// mostSpare bounds the places that a queue keeps for reuse: steady traffic does
// not allocate, and a burst of waiters does not hold memory for good.
const mostSpare = 16

// Queue is waiters, first come first served, each carrying a T to give or to be
// given. The zero value is empty.
//
// Waiter.Wake decides every race with cancellation: something is handed over only
// after it returned true, and under the lock, which the waiter takes again before it looks.
type Queue[T any] struct {
	waiting        list.List[*Place[T]]
	spare          *Place[T] // the top of a stack
	length, spares int32
}

// Place is one waiter's position in a Queue.
type Place[T any] struct {
	Waiter core.Waiter
	Value  T
	node   list.Node[*Place[T]]
	below  *Place[T] // the next spare one
	queued bool
	served bool
}

// Len counts the waiters, a cancelled one until it leaves or is passed over.
func (q *Queue[T]) Len() int { return int(q.length) }

// Front returns the oldest place, or nil.
func (q *Queue[T]) Front() *Place[T] {
	if node := q.waiting.Front(); node != nil {
		return node.Value
	}
	return nil
}

// All yields the places, oldest first. The queue must not change meanwhile.
func (q *Queue[T]) All() iter.Seq[*Place[T]] { return q.waiting.All() }

// Join puts w at the back. Whoever joins must Leave, served or not.
func (q *Queue[T]) Join(w core.Waiter, value T) *Place[T] {
	p := q.spare
	if p != nil {
		q.spare = p.below
		p.below = nil
		q.spares--
	} else {
		p = new(Place[T])
		p.node.Value = p
	}
	p.Waiter = w
	p.Value = value
	p.queued = true
	q.waiting.PushBack(&p.node)
	q.length++
	return p
}

// Leave gives p up, and returns what it carried and whether it was served.
func (q *Queue[T]) Leave(p *Place[T]) (value T, served bool) {
	q.Remove(p)
	value = p.Value
	served = p.served
	p.Waiter = core.Waiter{}
	p.Value = *new(T)
	p.served = false
	if q.spares < mostSpare {
		p.below = q.spare
		q.spare = p
		q.spares++
	}
	return value, served
}

// Remove takes p out of the queue, if it is in, without waking its waiter.
func (q *Queue[T]) Remove(p *Place[T]) {
	if p.queued {
		q.waiting.Remove(&p.node)
		q.length--
		p.queued = false
	}
}

// Serve takes p out of the queue and wakes its waiter, unless that is too late.
func (q *Queue[T]) Serve(p *Place[T]) bool {
	q.Remove(p)
	p.served = p.Waiter.Wake()
	return p.served
}

// ServeNext serves the oldest waiter that is still waiting, or returns nil.
func (q *Queue[T]) ServeNext() *Place[T] {
	for {
		p := q.Front()
		if p == nil || q.Serve(p) {
			return p
		}
	}
}

// ServeAll serves every waiter with value, and reports whether any was still waiting.
func (q *Queue[T]) ServeAll(value T) (woke bool) {
	for p := q.ServeNext(); p != nil; p = q.ServeNext() {
		p.Value = value
		woke = true
	}
	return woke
}

// WakeFirst has the oldest waiter look again. It keeps its place.
func (q *Queue[T]) WakeFirst() {
	if p := q.Front(); p != nil {
		p.Waiter.Wake()
	}
}

// WakeAll has every waiter look again. They keep their places.
func (q *Queue[T]) WakeAll() {
	for p := range q.All() {
		p.Waiter.Wake()
	}
}

// Wait parks the caller in the queue until it is served or cancelled, and returns
// what its place carries by then. mu is held on return, even by a panic.
func (q *Queue[T]) Wait(mu *native.Mutex, reason string, kind core.WaitKind, value T) (carried T, err error) {
	w := core.Current().NewWaiter()
	p := q.Join(w, value)
	mu.Unlock()
	defer func() {
		mu.Lock()
		carried, _ = q.Leave(p)
	}()
	return carried, w.Park(reason, kind, time.Time{})
}

// Until parks the caller until ready holds, or the caller is cancelled. It asks
// again after each WakeFirst or WakeAll that reaches it.
func (q *Queue[T]) Until(mu *native.Mutex, reason string, kind core.WaitKind, ready func() bool) (err error) {
	if ready() {
		return nil
	}
	p := q.Join(core.Waiter{}, *new(T))
	defer q.Leave(p)
	done := false
	for err == nil && !done {
		err = p.Park(mu, reason, kind, time.Time{})
		done = ready()
	}
	return err
}

// Park parks the caller, who keeps its place p, until it is woken or the deadline
// passes. It fails only on cancellation.
func (p *Place[T]) Park(mu *native.Mutex, reason string, kind core.WaitKind, deadline time.Time) error {
	return park(core.Current(), &p.Waiter, mu, reason, kind, deadline)
}

// park makes *w a new wait of t's, and parks in it with mu let go. A deadline that
// passes is only a reason to look again, since it may have moved.
func park(t *core.Task, w *core.Waiter, mu *native.Mutex, reason string, kind core.WaitKind, deadline time.Time) error {
	waiter := t.NewWaiter()
	*w = waiter
	mu.Unlock()
	err := waiter.Park(reason, kind, deadline)
	mu.Lock()
	if err == os.ErrDeadlineExceeded { //nolint:errorlint // a cancellation's cause may wrap it
		return nil
	}
	return err
}
