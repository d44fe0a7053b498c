package sched

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
)

// offloadSlots bounds a hub's Offload calls, first come first served.
type offloadSlots struct {
	used    atomic.Int64 // changed only by the baton's holder
	waiting list.List[Waiter]
}

func (s *offloadSlots) acquire(t *Task) error {
	if s.used.Load() < int64(t.hub.config.OffloadLimit) {
		s.used.Add(1)
		return nil
	}
	node := &list.Node[Waiter]{Value: t.NewWaiter()}
	s.waiting.PushBack(node)
	return node.Value.Park("Offload, for a free slot", func() { s.waiting.Remove(node) })
}

func (s *offloadSlots) release() {
	for node := s.waiting.Front(); node != nil; node = s.waiting.Front() {
		s.waiting.Remove(node)
		if node.Value.Wake() {
			return // the slot is handed over
		}
	}
	s.used.Add(-1)
}

// Offload is Detach within the hub's limit.
func Offload[T any](reason string, fn func(context.Context) (T, error)) (T, error) {
	if t := Current(); t.IsGreenlet() {
		if err := t.hub.offloads.acquire(t); err != nil {
			var zero T
			return zero, err
		}
		defer t.hub.offloads.release()
	}
	return Detach(reason, fn)
}

// Detach runs fn on a plain goroutine with the caller's Context, and parks the
// caller until fn returns. A panic or Goexit in fn continues in the caller. A
// caller that is cancelled already fails without calling fn.
func Detach[T any](reason string, fn func(context.Context) (T, error)) (value T, err error) {
	t := Current()
	if t != nil && t.kind == callback {
		return value, ErrCannotBlock
	}
	if err := t.Checkpoint(); err != nil {
		return value, err
	}
	ctx := t.Context()
	if t.Hub() == nil {
		return fn(ctx)
	}

	var crash *PanicError
	w := t.NewWaiter()
	native.Go(func() {
		returned := false
		defer func() {
			if !returned {
				crash = unwound(recover())
			}
			w.Wake()
		}()
		value, err = fn(ctx)
		returned = true
	})
	t.hub.idle.working++
	if !w.ParkShielded(reason) {
		t.requeue() // whether others run must not hang on a race between threads
	}
	t.hub.idle.working--

	if crash != nil {
		if errors.Is(crash, ErrGoexit) {
			runtime.Goexit()
		}
		panic(crash) // keeps the stack of the goroutine that panicked
	}
	return value, err
}
