package syncshim

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// Case is one thing that [Select] can do: a get made by Into, a put made by From,
// or a wait made by [Ready]. It may be used again. A nil Case is never ready, which
// is how to leave out a queue that has closed.
type Case interface {
	// try does the case without waiting, or returns ErrEmpty or ErrClosed.
	try() error
	// enlist arranges for w to be woken once the case is done. It returns nil instead
	// if the case may have become ready since try.
	enlist(w core.Waiter) withdrawal
}

// withdrawal undoes an enlist. If that case served the waiter, it also completes the case.
type withdrawal func() (served bool, err error)

// Select does exactly one of the cases, parking until one can be done, and returns
// its index. If several are ready, the first listed wins, so a busy one can starve
// those after it. A get or put that fails with [ErrClosed] counts as ready, and
// gives its index with that error.
//
// If the caller is killed or timed out while it waits, Select does nothing and
// returns -1 with that error. It panics if there is no case that is not nil.
func Select(cases ...Case) (int, error) {
	if !slices.ContainsFunc(cases, func(c Case) bool { return c != nil }) {
		panic("syncshim: Select with no case would wait for ever; stop selecting once every case is nil")
	}
	for {
		if chosen, err := TrySelect(cases...); chosen >= 0 {
			yieldIfClosed(err)
			return chosen, err
		}
		if chosen, err := awaitAny(cases); chosen >= 0 || err != nil {
			return chosen, err
		}
	}
}

// TrySelect is Select that returns -1 and [ErrEmpty] instead of waiting.
func TrySelect(cases ...Case) (int, error) {
	for i, c := range cases {
		if c == nil {
			continue
		}
		if err := c.try(); !errors.Is(err, ErrEmpty) {
			return i, err
		}
	}
	return -1, ErrEmpty
}

// awaitAny joins every queue with one Waiter, which only one of them can wake.
// It returns -1 and nil if another thread readied a source before we had joined.
func awaitAny(cases []Case) (chosen int, err error) {
	w := core.Current().NewWaiter()
	withdrawals := make([]withdrawal, len(cases))
	for i, c := range cases {
		if c == nil {
			continue
		}
		withdrawals[i] = c.enlist(w)
		if withdrawals[i] == nil {
			w.Wake() // if this fails, an earlier case has served us meanwhile
			break
		}
	}
	chosen = -1
	err = w.Park("Select", core.Inside, time.Time{})
	for i, withdraw := range withdrawals {
		if withdraw == nil {
			continue
		}
		if served, closed := withdraw(); served {
			chosen, err = i, closed
		}
	}
	return chosen, err
}

type getCase[T any] struct {
	pipe *pipe[T]
	dst  *T
}

func (c *getCase[T]) try() error { return c.deliver(c.pipe.tryGet(false)) }

func (c *getCase[T]) enlist(w core.Waiter) withdrawal {
	p := c.pipe
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.stored() > 0 || othersWait(&p.putters, w) {
		return nil
	}
	return p.enlist(&p.getters, w, parcel[T]{}, c.deliver)
}

func (c *getCase[T]) deliver(item T, err error) error {
	if err == nil && c.dst != nil {
		*c.dst = item
	}
	return err
}

type putCase[T any] struct {
	pipe  *pipe[T]
	offer parcel[T]
	room  int
}

func (c *putCase[T]) try() error {
	if err := c.pipe.tryPut(c.offer, c.room); !errors.Is(err, ErrFull) {
		return err
	}
	return ErrEmpty
}

func (c *putCase[T]) enlist(w core.Waiter) withdrawal {
	p := c.pipe
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.stored() < c.room || othersWait(&p.getters, w) {
		return nil
	}
	return p.enlist(&p.putters, w, c.offer, func(_ T, err error) error { return err })
}

// othersWait reports whether q has a waiter besides w, since a Select cannot meet itself.
func othersWait[T any](q *wait.Queue[T], w core.Waiter) bool {
	for p := range q.All() {
		if p.Waiter != w {
			return true
		}
	}
	return false
}

// enlist puts w in one of p's queues. The lock is held.
func (p *pipe[T]) enlist(q *wait.Queue[parcel[T]], w core.Waiter, offer parcel[T], complete func(T, error) error) withdrawal {
	place := q.Join(w, offer)
	return func() (bool, error) {
		p.mu.Lock()
		given, served := q.Leave(place)
		p.mu.Unlock()
		if !served {
			return false, nil
		}
		return true, complete(unwrap(given, nil))
	}
}

// Ready returns a [Case] that is done once w is ready: an [Event] or [Result] that
// is set, or a greenlet that has ended. It consumes nothing.
func Ready(w greenlet.Waitable) Case {
	if w == nil {
		panic("syncshim: Ready needs something to wait for, not nil; to leave a case out, pass a nil Case")
	}
	return readyCase{w}
}

type readyCase struct{ greenlet.Waitable }

func (c readyCase) try() error {
	var ready atomic.Bool
	stop := c.OnReady(func() { ready.Store(true) })
	stop()
	if ready.Load() {
		return nil
	}
	return ErrEmpty
}

func (c readyCase) enlist(w core.Waiter) withdrawal {
	var mu native.Mutex // the waiter may resume, on another thread, before Wake has returned
	served := false
	stop := c.OnReady(func() {
		mu.Lock()
		defer mu.Unlock()
		served = w.Wake()
	})
	return func() (bool, error) {
		stop()
		mu.Lock()
		defer mu.Unlock()
		return served, nil
	}
}
