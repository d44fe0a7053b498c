package sched

import (
	"cmp"
	"runtime"
	"runtime/metrics"
	"slices"

	"github.com/greenhub/greenhub/internal/list"
	"github.com/greenhub/greenhub/internal/native"
)

const (
	// fewWatched scopes are quicker to look at than the count of goroutines is.
	fewWatched = 64
	// newsPatience is how often the hub gives way to goroutines that may bring news.
	newsPatience = 16
)

// watchedScope is a scope that a context cancels.
type watchedScope struct {
	scope
	task  *Task
	order uint64
	node  list.Node[*watchedScope] // its Value is nil once it is no longer watched
}

// watchedScopes finds, for a hub on virtual time, the scopes whose context has ended.
//
// Package context tells of an end only by starting a goroutine, which may come
// too late, and asking every context at every turn would take quadratic time. But
// if each goroutine made since the last turn is accounted for, no news is missing.
type watchedScopes struct {
	// Owned by the baton's holder.
	all       list.List[*watchedScope]
	count     int
	added     uint64
	strangers uint64 // goroutines that the hub did not make, at the last look

	mu   native.Mutex
	news []*watchedScope
}

func (w *watchedScopes) add(s *watchedScope) {
	w.count++
	w.added++
	s.order, s.node.Value = w.added, s
	w.all.PushBack(&s.node)
}

func (w *watchedScopes) remove(s *watchedScope) {
	if s.node.Value != nil {
		w.count--
		w.all.Remove(&s.node)
		s.node.Value = nil
	}
}

// takeNews appends the watched scopes that have announced their end.
func (w *watchedScopes) takeNews(ended []*watchedScope) []*watchedScope {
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

// checkWatched cancels the scopes whose context has ended, oldest first.
func (h *Hub) checkWatched() {
	w := &h.watched
	if w.added == 0 {
		return
	}
	ended, complete := h.awaitNews()
	if !complete {
		ended = ended[:0]
		for s := range w.all.All() {
			if s.values.Err() != nil {
				ended = append(ended, s)
			}
		}
	}
	slices.SortFunc(ended, func(a, b *watchedScope) int { return cmp.Compare(a.order, b.order) })
	for _, s := range ended {
		w.remove(s)
		s.check()
	}
}

// awaitNews returns the scopes that have announced their end, and whether no other can have ended.
func (h *Hub) awaitNews() (ended []*watchedScope, complete bool) {
	w := &h.watched
	if ended = w.takeNews(nil); w.count <= fewWatched {
		return ended, false
	}
	native.Hide() // neither the count nor giving way may switch
	defer native.Reveal()
	created := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
	metrics.Read(created)
	before := w.strangers
	w.strangers = created[0].Value.Uint64() - h.goroutines
	for range newsPatience {
		if uint64(len(ended)) == w.strangers-before {
			return ended, true
		}
		runtime.Gosched()
		ended = w.takeNews(ended)
	}
	return ended, false
}

func (s *watchedScope) check() { s.task.checkContext(&s.scope) }

// tellHub leaves the wake-up to the hub, which keeps a run on virtual time
// repeatable. The task's contexts cannot wait, since the hub may be stalled.
func (s *watchedScope) tellHub() {
	t, cause := s.task, contextCause(s.values)
	t.mu.Lock()
	reached := t.settleContexts(&s.scope, cause)
	t.mu.Unlock()
	for _, ctx := range reached {
		ctx.announce()
	}
	w := &t.hub.watched
	w.mu.Lock()
	w.news = append(w.news, s)
	w.mu.Unlock()
	t.hub.nudge()
}
