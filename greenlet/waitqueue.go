package greenlet

import (
	"time"

	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/sched"
)

// waitQueue holds parked callers, first come first served. Its owner's lock
// guards it.
type waitQueue struct{ places list.List[place] }

type place struct {
	waiter  sched.Waiter
	hub     *sched.Hub
	verdict error // what the waker has to say
}

func (q *waitQueue) empty() bool { return q.places.Front() == nil }

// wait parks the caller, letting go of mu meanwhile. One that was woken in vain is first again.
func (q *waitQueue) wait(mu *native.Mutex, reason string, foreign, first bool) (verdict, cancellation error) {
	caller := sched.Current()
	node := &list.Node[place]{Value: place{waiter: caller.NewWaiter(), hub: caller.Hub()}}
	if first {
		q.places.PushFront(node)
	} else {
		q.places.PushBack(node)
	}
	w := node.Value.waiter
	mu.Unlock()
	cancellation = park(w, reason, foreign)
	mu.Lock()
	q.places.Remove(node)
	return node.Value.verdict, cancellation
}

// wakeFirst wakes the oldest caller that has not been cancelled, and returns its
// place; nil if there is none.
func (q *waitQueue) wakeFirst(verdict error) *place {
	for node := q.places.Front(); node != nil; node = q.places.Front() {
		q.places.Remove(node)
		if node.Value.waiter.Wake() {
			node.Value.verdict = verdict // read under the lock, which we still hold
			return &node.Value
		}
	}
	return nil
}

// wakeAll reports whether it woke anyone.
func (q *waitQueue) wakeAll(verdict error) (woke bool) {
	for q.wakeFirst(verdict) != nil {
		woke = true
	}
	return woke
}

// park parks w. A foreign wait is one that another hub may end, and which is
// therefore no deadlock.
func park(w sched.Waiter, reason string, foreign bool) error {
	if foreign {
		return w.ParkIO(reason, time.Time{})
	}
	return w.Park(reason, nil)
}

// inCallback reports whether the caller is in a hub, yet cannot park.
func inCallback() bool { return sched.InHub() && Current() == nil }
