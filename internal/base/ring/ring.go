// Package ring has a queue in a growing circular buffer, and a bounded stack of spares.
package ring

const (
	smallest = 8
	// A buffer above this size is halved when it is mostly empty, so that one
	// burst does not hold memory for good. Below it, steady use never allocates.
	retained = 1 << 14
)

// Queue is first in, first out. The zero value is empty.
type Queue[T any] struct {
	slots       []T // len is zero or a power of two
	head, count int
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return q.count }

// At returns the place of the i'th oldest item, valid until the next change.
func (q *Queue[T]) At(i int) *T { return &q.slots[(q.head+i)&(len(q.slots)-1)] }

// Push adds an item at the back.
func (q *Queue[T]) Push(item T) {
	if q.count == len(q.slots) {
		q.resize(max(smallest, 2*q.count))
	}
	*q.At(q.count) = item
	q.count++
}

// Pop removes the oldest item. The queue must not be empty.
func (q *Queue[T]) Pop() T {
	var zero T
	item := q.slots[q.head]
	q.slots[q.head] = zero
	q.head = (q.head + 1) & (len(q.slots) - 1)
	q.count--
	if len(q.slots) > retained && q.count < len(q.slots)/8 {
		q.resize(len(q.slots) / 2)
	}
	return item
}

func (q *Queue[T]) resize(size int) {
	slots := make([]T, size)
	n := copy(slots[:q.count], q.slots[q.head:])
	copy(slots[n:q.count], q.slots)
	q.slots = slots
	q.head = 0
}

// Shrink moves s to a smaller array if its own is large and mostly empty, as a
// Queue does.
func Shrink[E any](s []E) []E {
	if cap(s) > retained && len(s) < cap(s)/8 {
		return append(make([]E, 0, 4*len(s)), s...)
	}
	return s
}
