package syncshim

import "github.com/greenhub/greenhub/internal/base/ring"

// store holds a queue's items and decides which comes out next.
type store[T any] interface {
	Len() int
	Push(item T, priority rank)
	Peek() T // the store must not be empty
	Pop() T  // likewise
}

type fifo[T any] struct{ items ring.Queue[T] }

func (s *fifo[T]) Len() int            { return s.items.Len() }
func (s *fifo[T]) Push(item T, _ rank) { s.items.Push(item) }
func (s *fifo[T]) Peek() T             { return *s.items.At(0) }
func (s *fifo[T]) Pop() T              { return s.items.Pop() }

type lifo[T any] struct{ items []T }

func (s *lifo[T]) Len() int            { return len(s.items) }
func (s *lifo[T]) Push(item T, _ rank) { s.items = append(s.items, item) }
func (s *lifo[T]) Peek() T             { return s.items[len(s.items)-1] }

func (s *lifo[T]) Pop() T {
	item := s.Peek()
	s.items = dropLast(s.items)
	return item
}

// heap is a binary heap; container/heap would allocate for every item.
type heap[T any] struct {
	entries []entry[T] // no entry comes before its parent
	pushed  uint64
}

type entry[T any] struct {
	item     T
	priority rank
	arrival  uint64
}

func (s *heap[T]) Len() int { return len(s.entries) }
func (s *heap[T]) Peek() T  { return s.entries[0].item }

func (s *heap[T]) Push(item T, priority rank) {
	s.entries = append(s.entries, entry[T]{item, priority, s.pushed})
	s.pushed++
	for i := s.Len() - 1; i > 0; {
		parent := (i - 1) / 2
		if !s.before(i, parent) {
			break
		}
		s.swap(i, parent)
		i = parent
	}
}

func (s *heap[T]) Pop() T {
	item := s.Peek()
	s.swap(0, s.Len()-1)
	s.entries = dropLast(s.entries)
	for i := 0; 2*i+1 < s.Len(); {
		child := 2*i + 1
		if child+1 < s.Len() && s.before(child+1, child) {
			child++
		}
		if !s.before(child, i) {
			break
		}
		s.swap(i, child)
		i = child
	}
	return item
}

func (s *heap[T]) swap(i, j int) { s.entries[i], s.entries[j] = s.entries[j], s.entries[i] }

func (s *heap[T]) before(i, j int) bool {
	a := &s.entries[i]
	b := &s.entries[j]
	order := a.priority.compare(b.priority)
	if order != 0 {
		return order < 0
	}
	return a.arrival < b.arrival
}

// dropLast shortens s by one. It lets go of the element, and of a large array
// that is mostly empty, so that one burst does not hold memory for good.
func dropLast[E any](s []E) []E {
	last := len(s) - 1
	clear(s[last:])
	return ring.Shrink(s[:last])
}
