package world

import (
	"cmp"
	"runtime"
	"runtime/metrics"
	"slices"

	"github.com/greenhub/greenhub/internal/cancel"
	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
)

const (
	// fewWatched scopes are quicker to look at than the count of goroutines is.
	fewWatched = 64
	// newsPatience is how often the hub gives way to goroutines that may bring news.
	newsPatience = 16
)

// contextWatch finds, for a hub on virtual time, the scopes whose context has ended.
//
// Package context tells of an end only by starting a goroutine, which may come
// too late, and asking every context at every turn would take quadratic time. But
// if each goroutine made since the last turn is accounted for, no news is missing.
type contextWatch struct {
	hub        *core.Hub
	goroutines func() uint64 // that the hub has made

	// Owned by the baton's holder.
	all       list.List[*watched]
	count     int
	added     uint64
	strangers uint64 // goroutines that the hub did not make, at the last look

	mu   native.Mutex
	news []*watched
}

type watched struct {
	*cancel.Watched
	order uint64
	node  list.Node[*watched] // its Value is nil once it is no longer watched
}

func (w *contextWatch) watch(scope *cancel.Watched) (stop func()) {
	w.count++
	w.added++
	s := &watched{Watched: scope, order: w.added}
	s.node.Value = s
	w.all.PushBack(&s.node)
	// The wake-up is left to the hub, which keeps a run repeatable. The greenlet's
	// own contexts cannot wait, since the hub may be stalled.
	unhook := native.AfterContext(s.Context(), func() {
		s.EndContexts()
		w.mu.Lock()
		w.news = append(w.news, s)
		w.mu.Unlock()
		w.hub.Nudge()
	})
	return func() {
		unhook()
		w.remove(s)
	}
}

func (w *contextWatch) remove(s *watched) {
	if s.node.Value != nil {
		w.count--
		w.all.Remove(&s.node)
		s.node.Value = nil
	}
}

// takeNews appends the watched scopes that have announced their end.
func (w *contextWatch) takeNews(ended []*watched) []*watched {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.news {
		if s.node.Value != nil {
			ended = append(ended, s)
		}
	}
	w.news = nil
	return ended
}

// check cancels the scopes whose context has ended, oldest first.
func (w *contextWatch) check() {
	if w.added == 0 {
		return
	}
	ended, complete := w.awaitNews()
	if !complete {
		ended = ended[:0]
		for s := range w.all.All() {
			if s.Context().Err() != nil {
				ended = append(ended, s)
			}
		}
	}
	slices.SortFunc(ended, func(a, b *watched) int { return cmp.Compare(a.order, b.order) })
	for _, s := range ended {
		w.remove(s)
		s.Check()
	}
}

// awaitNews returns the scopes that have announced their end, and whether no other can have ended.
func (w *contextWatch) awaitNews() (ended []*watched, complete bool) {
	if ended = w.takeNews(nil); w.count <= fewWatched {
		return ended, false
	}
	native.Hide() // neither the count nor giving way may switch
	defer native.Reveal()
	created := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
	metrics.Read(created)
	before := w.strangers
	w.strangers = created[0].Value.Uint64() - w.goroutines()
	for range newsPatience {
		if uint64(len(ended)) == w.strangers-before {
			return ended, true
		}
		runtime.Gosched()
		ended = w.takeNews(ended)
	}
	return ended, false
}
