package syncshim

import (
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// latch is a value that may be waited for: the core of Event and Result.
type latch[T any] struct {
	mu       native.Mutex
	isSet    bool
	value    T
	watchers wait.Queue[watcher[T]] // empty while isSet
}

// watcher is a parked caller, given the value, or else a notify function.
type watcher[T any] struct {
	value  T
	notify func()
}

func (l *latch[T]) set(value T) {
	// Notify functions must run without the lock. Parked callers are woken with
	// them, so that the two kinds keep one order.
	type alert struct {
		waiter core.Waiter
		notify func()
	}
	alerts := make([]alert, 0, 8)

	l.mu.Lock()
	l.isSet = true
	l.value = value
	for p := l.watchers.Front(); p != nil; p = l.watchers.Front() {
		l.watchers.Remove(p)
		p.Value.value = value
		alerts = append(alerts, alert{p.Waiter, p.Value.notify})
	}
	l.mu.Unlock()

	for _, a := range alerts {
		if a.notify != nil {
			a.notify()
		} else {
			a.waiter.Wake()
		}
	}
}

func (l *latch[T]) clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.isSet = false
}

func (l *latch[T]) ready() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.isSet
}

func (l *latch[T]) wait(reason string) (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.isSet {
		return l.value, nil
	}
	given, err := l.watchers.Wait(&l.mu, reason, core.Inside, watcher[T]{})
	return given.value, err
}

func (l *latch[T]) onReady(notify func()) (stop func()) {
	if notify == nil {
		panic("syncshim: OnReady needs a function to call, not nil")
	}
	home := core.CurrentHub()
	guarded := func() { wait.Notify(home, notify) }
	l.mu.Lock()
	if l.isSet {
		l.mu.Unlock()
		guarded()
		return func() {}
	}
	p := l.watchers.Join(core.Waiter{}, watcher[T]{notify: guarded})
	l.mu.Unlock()
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if p != nil { // after the first stop, the place may be someone else's
			l.watchers.Leave(p)
			p = nil
		}
	}
}
