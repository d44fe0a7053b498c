package syncshim

import (
	"errors"
	"slices"

	"github.com/greenhub/greenhub/hub"
)

// Case is one source for [Select], made by [Queue.Into] or [Channel.Into]. It
// may be used again. A nil Case is never ready, which is how to leave out a
// source that has closed.
type Case interface {
	// try takes an item without waiting, or returns ErrEmpty or ErrClosed.
	try() error
	// enlist puts w in the source's line, or returns nil if try is worth repeating.
	enlist(w hub.Waiter) withdrawal
}

// withdrawal leaves a source's line. If that source served the waiter, it
// delivers the item or returns ErrClosed.
type withdrawal func() (served bool, err error)

// Select takes one item from exactly one of the cases, parking until there is
// one, and returns that case's index. If several are ready, the first listed
// wins, so a busy source can starve those after it. A source that is closed and
// empty counts as ready, and gives its index with [ErrClosed].
//
// If the caller is killed or timed out while it waits, Select takes nothing and
// returns -1 with that error. It panics if there is no case that is not nil.
func Select(cases ...Case) (int, error) {
	if !slices.ContainsFunc(cases, func(c Case) bool { return c != nil }) {
		panic("syncshim: Select with no case would wait for ever; stop selecting once every case is nil")
	}
	for {
		if chosen, err := TrySelect(cases...); chosen >= 0 {
			paceIfClosed(err)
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

// awaitAny stands in every line with one Waiter, which only one source can wake.
// It returns -1 and nil if another thread readied a source before we had joined.
func awaitAny(cases []Case) (chosen int, err error) {
	w := hub.NewWaiter()
	withdrawals := make([]withdrawal, len(cases))
	for i, c := range cases {
		if c == nil {
			continue
		}
		if withdrawals[i] = c.enlist(w); withdrawals[i] == nil {
			w.Wake() // if this fails, an earlier case has served us meanwhile
			break
		}
	}
	chosen, err = -1, w.Park("Select", nil)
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

func (c *getCase[T]) enlist(w hub.Waiter) withdrawal {
	p := c.pipe
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.stored() > 0 || p.putters.length > 0 {
		return nil
	}
	place := p.getters.join(w, parcel[T]{})
	return func() (bool, error) {
		p.mu.Lock()
		given, served := p.getters.leave(place)
		p.mu.Unlock()
		if !served {
			return false, nil
		}
		return true, c.deliver(unwrap(given, nil))
	}
}

func (c *getCase[T]) deliver(item T, err error) error {
	if err == nil && c.dst != nil {
		*c.dst = item
	}
	return err
}
