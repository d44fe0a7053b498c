package syncshim

import (
	"cmp"
	"iter"
	"math"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Queue passes items from putters to getters through a buffer. The zero value
// is unbounded and first in, first out.
type Queue[T any] struct {
	capacity int          // constant; zero for no bound
	priority func(T) rank // constant; nil unless a priority queue
	pipe     pipe[T]      // its lock also guards the fields below
	done     uint64       // calls of TaskDone; at most pipe.accepted
	joiners  wait.Queue[struct{}]
}

// NewQueue returns a first in, first out queue with room for capacity items,
// where zero means no bound. It panics if capacity is negative.
func NewQueue[T any](capacity int) *Queue[T] {
	if capacity < 0 {
		panic("syncshim: negative queue capacity; pass zero for an unbounded queue")
	}
	return &Queue[T]{capacity: capacity}
}

// NewLIFOQueue is NewQueue for a queue that gives its newest item first.
func NewLIFOQueue[T any](capacity int) *Queue[T] {
	q := NewQueue[T](capacity)
	q.pipe.items = new(lifo[T])
	return q
}

// NewPriorityQueue is NewQueue for a queue that gives first the item with the
// lowest priority, and among equals the oldest. priority is called once for
// each put, by the putter. Putters that wait for room still enter in turn.
// Priorities are ordered as by [cmp.Compare], so NaN comes first.
func NewPriorityQueue[T any, P cmp.Ordered](capacity int, priority func(T) P) *Queue[T] {
	if priority == nil {
		panic("syncshim: NewPriorityQueue needs a priority function; without one, use NewQueue")
	}
	q := NewQueue[T](capacity)
	q.priority = func(item T) rank { return rankOf(priority(item)) }
	q.pipe.items = new(heap[T])
	return q
}

// Put adds item, parking while the queue is full. It fails, and adds nothing,
// if the queue is closed ([ErrClosed]) or the caller is killed or timed out
// before there is room.
func (q *Queue[T]) Put(item T) error { return q.pipe.put(q.wrap(item), q.room(), "Queue.Put") }

// TryPut is Put that returns [ErrFull] instead of waiting.
func (q *Queue[T]) TryPut(item T) error { return q.pipe.tryPut(q.wrap(item), q.room()) }

// Get removes the next item, parking while there is none. It fails, and takes
// nothing, if the queue is closed and empty ([ErrClosed]) or the caller is
// killed or timed out before an item comes.
func (q *Queue[T]) Get() (T, error) { return q.pipe.get(false, "Queue.Get") }

// TryGet is Get that returns [ErrEmpty] instead of waiting.
func (q *Queue[T]) TryGet() (T, error) { return q.pipe.tryGet(false) }

// Peek is Get that leaves the item for the next getter. It waits in line with
// the getters, so it sees no item that goes to an earlier one.
func (q *Queue[T]) Peek() (T, error) { return q.pipe.get(true, "Queue.Peek") }

// TryPeek is Peek that returns [ErrEmpty] instead of waiting.
func (q *Queue[T]) TryPeek() (T, error) { return q.pipe.tryGet(true) }

// All gets items until the queue is closed and empty. If the caller is killed
// or timed out while it waits, the last pair carries that error and no item.
func (q *Queue[T]) All() iter.Seq2[T, error] { return q.pipe.all("Queue.All") }

// Into returns a [Case] that gets from q and stores the item in *dst, or drops
// it if dst is nil.
func (q *Queue[T]) Into(dst *T) Case { return &getCase[T]{&q.pipe, dst} }

// From returns a [Case] that puts item to q.
func (q *Queue[T]) From(item T) Case { return &putCase[T]{&q.pipe, q.wrap(item), q.room()} }

// Close makes waiting and later puts fail with [ErrClosed]. Gets do so once the
// stored items are taken. Close never switches, and may be called again.
func (q *Queue[T]) Close() { q.pipe.close() }

// Len returns the number of stored items. An item handed to a waiting getter is
// no longer stored, even if that getter has not run yet.
func (q *Queue[T]) Len() int {
	q.pipe.mu.Lock()
	defer q.pipe.mu.Unlock()
	return q.pipe.stored()
}

// Cap returns the capacity, or zero if the queue is unbounded.
func (q *Queue[T]) Cap() int { return q.capacity }

// TaskDone marks one item as dealt with, for Join. It never switches, and
// panics if it is called more often than items were put.
func (q *Queue[T]) TaskDone() {
	q.pipe.mu.Lock()
	defer q.pipe.mu.Unlock()
	if q.done == q.pipe.accepted {
		panic("syncshim: Queue.TaskDone with no unfinished item; call it once for each successful Get")
	}
	q.done++
	if q.done == q.pipe.accepted {
		q.joiners.ServeAll(struct{}{})
	}
}

// Join parks until TaskDone has been called for every item put. Close does not
// end the wait. Join fails only if the caller is killed or timed out first.
func (q *Queue[T]) Join() error {
	q.pipe.mu.Lock()
	defer q.pipe.mu.Unlock()
	if q.done == q.pipe.accepted {
		return nil
	}
	_, err := q.joiners.Wait(&q.pipe.mu, "Queue.Join", core.Inside, struct{}{})
	return err
}

// wrap runs the user's priority function, and so must not be called under the lock.
func (q *Queue[T]) wrap(item T) parcel[T] {
	if q.priority == nil {
		return parcel[T]{item: item}
	}
	return parcel[T]{item: item, priority: q.priority(item)}
}

func (q *Queue[T]) room() int {
	if q.capacity == 0 {
		return math.MaxInt
	}
	return q.capacity
}
