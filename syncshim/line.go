package syncshim

import (
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
)

// maxSpare bounds the places a line keeps for reuse: steady traffic does not
// allocate, and a burst of waiters does not hold memory for good.
const maxSpare = 16

// line is a queue of waiters, each carrying a T to give or to be given. Its
// owner's lock guards it and its places.
//
// Waiter.Wake decides every race with cancellation: something is handed over
// only after Wake returned true, and under the lock, which the waiter takes
// again before it looks.
type line[T any] struct {
	waiting list.List[*place[T]]
	spare   list.List[*place[T]]
	length  int // of waiting; counts a cancelled waiter until it leaves or is passed over
	spares  int
}

// place is one waiter's position in a line.
type place[T any] struct {
	node   list.Node[*place[T]]
	waiter hub.Waiter
	value  T
	inLine bool
	served bool
}

// join puts w at the back. Whoever joins must leave, served or not.
func (l *line[T]) join(w hub.Waiter, value T) *place[T] {
	var p *place[T]
	if node := l.spare.Front(); node != nil {
		l.spare.Remove(node)
		l.spares--
		p = node.Value
	} else {
		p = new(place[T])
		p.node.Value = p
	}
	p.waiter, p.value, p.inLine = w, value, true
	l.waiting.PushBack(&p.node)
	l.length++
	return p
}

// leave gives p up, and returns what it carried and whether it was served.
func (l *line[T]) leave(p *place[T]) (value T, served bool) {
	l.remove(p)
	value, served = p.value, p.served
	*p = place[T]{node: p.node}
	if l.spares < maxSpare {
		l.spare.PushBack(&p.node)
		l.spares++
	}
	return value, served
}

func (l *line[T]) remove(p *place[T]) {
	if p.inLine {
		l.waiting.Remove(&p.node)
		l.length--
		p.inLine = false
	}
}

// front returns the oldest place, or nil.
func (l *line[T]) front() *place[T] {
	if node := l.waiting.Front(); node != nil {
		return node.Value
	}
	return nil
}

// serve takes p out of the line and wakes its waiter, unless that is too late.
func (l *line[T]) serve(p *place[T]) bool {
	l.remove(p)
	p.served = p.waiter.Wake()
	return p.served
}

// serveNext serves the oldest waiter that is still waiting, or returns nil.
func (l *line[T]) serveNext() *place[T] {
	for {
		if p := l.front(); p == nil || l.serve(p) {
			return p
		}
	}
}

func (l *line[T]) serveAll() {
	for l.length > 0 {
		l.serveNext()
	}
}

// parking is a way to park: cancellable or shielded.
type parking func(w hub.Waiter, reason string) error

func cancellable(w hub.Waiter, reason string) error { return w.Park(reason, nil) }

func shielded(w hub.Waiter, reason string) error {
	w.ParkShielded(reason)
	return nil
}

// wait parks the caller in the line, and returns what its place carries by
// then. mu is held on entry and on exit, even by panic, but not in between.
func (l *line[T]) wait(mu *native.Mutex, park parking, reason string, value T) (carried T, err error) {
	w := hub.NewWaiter()
	p := l.join(w, value)
	mu.Unlock()
	defer func() {
		mu.Lock()
		carried, _ = l.leave(p)
	}()
	return carried, park(w, reason)
}
