package syncshim

import (
	"errors"
	"iter"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// pipe passes items from putters to getters: the core of Queue and Channel.
// Each put says how many items may be stored, which for a Channel is none.
type pipe[T any] struct {
	mu       native.Mutex
	items    store[T]              // nil stands for an empty fifo
	getters  wait.Queue[parcel[T]] // empty unless the store is empty
	putters  wait.Queue[parcel[T]] // empty unless the store is full
	closed   bool                  // both queues stay empty from then on
	accepted uint64                // successful puts so far
}

// parcel is what a waiting putter offers, or a waiting getter is given.
type parcel[T any] struct {
	item     T
	priority rank
	peeking  bool // a getter that leaves the item for the next
	closed   bool // the wait was ended by Close
}

func (p *pipe[T]) put(offer parcel[T], room int, reason string) (err error) {
	p.mu.Lock()
	closed := p.closed
	if !closed && !p.accept(offer, room) {
		offer, err = p.putters.Wait(&p.mu, reason, core.Inside, offer)
		closed = offer.closed
	}
	p.mu.Unlock()
	return blockingResult(closed, err)
}

func (p *pipe[T]) tryPut(offer parcel[T], room int) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return ErrClosed
	}
	if !p.accept(offer, room) {
		return ErrFull
	}
	return nil
}

func (p *pipe[T]) get(peeking bool, reason string) (_ T, err error) {
	p.mu.Lock()
	item, ok := p.next(peeking)
	closed := !ok && p.closed
	if !ok && !closed {
		// This is getters.Wait written out. The processor mispredicts every return
		// after a switch, so one call fewer is faster.
		w := core.Current().NewWaiter()
		place := p.getters.Join(w, parcel[T]{peeking: peeking})
		p.mu.Unlock()
		err = w.Park(reason, core.Inside, time.Time{})
		p.mu.Lock()
		given, _ := p.getters.Leave(place)
		item, closed = given.item, given.closed
	}
	p.mu.Unlock()
	return item, blockingResult(closed, err)
}

func (p *pipe[T]) tryGet(peeking bool) (T, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	item, ok := p.next(peeking)
	switch {
	case ok:
		return item, nil
	case p.closed:
		return item, ErrClosed
	default:
		return item, ErrEmpty
	}
}

func (p *pipe[T]) all(reason string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for {
			item, err := p.get(false, reason)
			// A cancellation whose cause wraps ErrClosed is still a cancellation.
			if errors.Is(err, ErrClosed) && p.drained() {
				return
			}
			if !yield(item, err) || err != nil {
				return
			}
		}
	}
}

func (p *pipe[T]) drained() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closed && p.stored() == 0
}

func (p *pipe[T]) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.getters.ServeAll(parcel[T]{closed: true})
	p.putters.ServeAll(parcel[T]{closed: true})
}

// yieldIfClosed makes a blocking call yield before it is refused, or a loop that
// retries it would freeze the hub. No lock may be held.
func yieldIfClosed(err error) {
	if errors.Is(err, ErrClosed) {
		core.Current().GiveWay()
	}
}

// blockingResult returns the result of a blocking call, whose wait, if any, ended with err.
func blockingResult(closed bool, err error) error {
	if closed {
		err = ErrClosed
	}
	if err != nil {
		yieldIfClosed(err)
	}
	return err
}

// unwrap turns the end of a wait into the result of a call.
func unwrap[T any](given parcel[T], err error) (T, error) {
	if given.closed {
		err = ErrClosed
	}
	return given.item, err
}

// The methods below need the lock held.

// accept gives the item to the oldest getter or else stores it, if it can.
func (p *pipe[T]) accept(offer parcel[T], room int) bool {
	for getter := p.getters.ServeNext(); getter != nil; getter = p.getters.ServeNext() {
		getter.Value.item = offer.item
		if !getter.Value.peeking {
			p.accepted++
			return true
		}
	}
	if p.stored() >= room {
		return false
	}
	if p.items == nil {
		p.items = new(fifo[T])
	}
	p.items.Push(offer.item, offer.priority)
	p.accepted++
	return true
}

// next returns the next item, if there is one. Unless peeking it takes the
// item, and the oldest putter gets the room.
func (p *pipe[T]) next(peeking bool) (item T, ok bool) {
	if p.stored() == 0 {
		putter := p.putters.ServeNext() // only a Channel has one now
		if putter == nil {
			return item, false
		}
		p.accepted++
		return putter.Value.item, true
	}
	if peeking {
		return p.items.Peek(), true
	}
	item = p.items.Pop()
	if putter := p.putters.ServeNext(); putter != nil {
		p.items.Push(putter.Value.item, putter.Value.priority)
		p.accepted++
	}
	return item, true
}

func (p *pipe[T]) stored() int {
	if p.items == nil {
		return 0
	}
	return p.items.Len()
}
