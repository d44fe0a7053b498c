// Package list is a doubly linked list whose nodes the caller provides, so
// that joining a list need not allocate and leaving it takes constant time.
package list

import "iter"

// Node is a place in at most one List.
type Node[T any] struct {
	Value      T
	prev, next *Node[T]
}

// List keeps nodes in the order they were pushed. The zero value is empty, and
// a List may be moved by assignment.
type List[T any] struct {
	front *Node[T] // the nodes form a circle; a node in no list has nil links
}

// Front returns the oldest node, or nil.
func (l *List[T]) Front() *Node[T] { return l.front }

// PushBack appends n, which must be in no list.
func (l *List[T]) PushBack(n *Node[T]) {
	if l.front == nil {
		l.front = n
		n.prev = n
		n.next = n
		return
	}
	n.prev = l.front.prev
	n.next = l.front
	n.prev.next = n
	n.next.prev = n
}

// Remove takes n out of l. It does nothing if n is in no list.
func (l *List[T]) Remove(n *Node[T]) {
	switch {
	case n.next == nil:
		return
	case n.next == n:
		l.front = nil
	case n == l.front:
		l.front = n.next
	}
	n.prev.next = n.next
	n.next.prev = n.prev
	n.prev = nil
	n.next = nil
}

// All yields the values, oldest first. The list must not change meanwhile.
func (l *List[T]) All() iter.Seq[T] {
	return func(yield func(T) bool) {
		n := l.front
		for n != nil && yield(n.Value) {
			n = n.next
			if n == l.front {
				return
			}
		}
	}
}
