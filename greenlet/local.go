package greenlet

import (
	"maps"

	"github.com/greenhub/greenhub/internal/sched/core"
)

// Local is a variable of which each greenlet has its own. A greenlet starts
// without a value, and its value is dropped when it ends. The zero Local is
// ready for use, from any number of hubs, and must not be copied.
type Local[T any] struct{ _ identity }

// identity gives a variable an address of its own, and shows copies to go vet.
type identity struct{ _ byte }

func (*identity) Lock()   {}
func (*identity) Unlock() {}

// Get returns the calling greenlet's value, or the zero T if it has none.
func (l *Local[T]) Get() T {
	value, _ := l.Lookup()
	return value
}

// Lookup is Get, and reports whether there was a value. There is none in a
// callback or outside a hub.
func (l *Local[T]) Lookup() (value T, ok bool) {
	if g := Current(); g != nil {
		return lookup[T](g.task().Values().Local, l)
	}
	return value, false
}

// Set sets the calling greenlet's value. It panics if the caller is no greenlet.
func (l *Local[T]) Set(value T) {
	t := holder("Local.Set")
	if t.Values().Local == nil {
		t.Values().Local = make(map[any]any)
	}
	t.Values().Local[l] = value
}

// Delete drops the calling greenlet's value, if it has one.
func (l *Local[T]) Delete() {
	if g := Current(); g != nil {
		delete(g.task().Values().Local, l)
	}
}

// Inherited is a [Local] that passes down the spawn tree: a greenlet starts with
// the value that its [Greenlet.Parent] had on spawning it. A later Set, by either
// of them, does not reach the other; to share state across a tree, set a pointer.
// Links, timers and Hub.Do have no parent, and inherit nothing.
type Inherited[T any] struct{ _ identity }

// Get returns the calling greenlet's value, or the zero T if it has none.
func (v *Inherited[T]) Get() T {
	value, _ := v.Lookup()
	return value
}

// Lookup is Get, and reports whether there was a value. There is none in a
// callback or outside a hub.
func (v *Inherited[T]) Lookup() (value T, ok bool) {
	if g := Current(); g != nil {
		return lookup[T](g.task().Values().Inherited, v)
	}
	return value, false
}

// Set sets the value for the calling greenlet and those it spawns from now on.
// It panics if the caller is no greenlet.
func (v *Inherited[T]) Set(value T) {
	t := holder("Inherited.Set")
	values := make(map[any]any, len(t.Values().Inherited)+1)
	maps.Copy(values, t.Values().Inherited)
	values[v] = value
	t.Values().Inherited = values
}

// Delete drops the value for the calling greenlet and those it spawns from now on.
func (v *Inherited[T]) Delete() {
	if _, ok := v.Lookup(); ok {
		t := core.Current()
		t.Values().Inherited = maps.Clone(t.Values().Inherited)
		delete(t.Values().Inherited, v)
	}
}

func lookup[T any](values map[any]any, key any) (T, bool) {
	stored, ok := values[key]
	value, _ := stored.(T) // fails for a nil interface, which is the zero T
	return value, ok
}

func holder(caller string) *core.Task {
	g := Current()
	if g == nil {
		panic("greenlet: " + caller + " called outside a greenlet; wrap the caller in hub.Run, Hub.Do or Spawn")
	}
	return g.task()
}
