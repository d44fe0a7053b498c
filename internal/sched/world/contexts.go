package world

import (
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/list"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/cancel"
)

// stalledAfter is how long a hub may go without a pass, in real time, before an
// ended context is passed on without it.
const stalledAfter = time.Second

// contextWatch finds, for a hub on virtual time, the scopes whose context has ended.
//
// Package context tells of an end only by starting a goroutine, which runs at no
// repeatable moment. So the hub asks the contexts itself, and that goroutine only wakes it.
type contextWatch struct {
	all    list.List[*watched] // oldest first; owned by the baton's holder
	passes atomic.Uint64       // that the hub has made
	wake   func()              // ends the hub's sleep, and changes nothing else
}

type watched struct {
	*cancel.Watched
	node    list.Node[*watched]
	removed native.Signal
}

func (w *contextWatch) watch(scope *cancel.Watched) (stop func()) {
	s := &watched{Watched: scope, removed: make(native.Signal)}
	s.node.Value = s
	w.all.PushBack(&s.node)
	unhook := native.AfterContext(s.Context(), func() { w.awaitHub(s) })
	return func() {
		unhook()
		w.remove(s)
	}
}

// awaitHub waits for the hub to notice that the context of s has ended. A stalled hub
// never will if its greenlet waits natively for a context from inside s, so those end here.
func (w *contextWatch) awaitHub(s *watched) {
	w.wake()
	for {
		before := w.passes.Load()
		if s.removed.Await(stalledAfter) {
			return
		}
		if w.passes.Load() == before {
			s.EndContexts()
			return
		}
	}
}

func (w *contextWatch) remove(s *watched) {
	if !s.removed.Closed() {
		w.all.Remove(&s.node)
		close(s.removed)
	}
}

// ask cancels the scopes whose context has ended, oldest first. That can end contexts
// from inside them, but those are watched by younger scopes, so one round finds all.
func (w *contextWatch) ask() {
	var ended []*watched
	for s := range w.all.All() {
		if s.Context().Err() != nil {
			s.Check()
			ended = append(ended, s)
		}
	}
	for _, s := range ended {
		w.remove(s)
	}
}
