package core

import "github.com/greenhub/greenhub/internal/base/list"

// Watcher is told of a greenlet's end, on the goroutine that ends it, which is its
// killer's if it never started. It must not block.
type Watcher interface{ Ended(*Task) }

// Watch is a request to be told of a greenlet's end. Any goroutine may use one.
type Watch struct {
	task *Task
	node list.Node[Watcher]
}

// Start has watcher told of t's end, or reports false if t has ended.
func (w *Watch) Start(t *Task, watcher Watcher) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	w.task = t
	w.node.Value = watcher
	if t.Dead() {
		return false
	}
	t.watchers.PushBack(&w.node)
	return true
}

// Stop withdraws the request, and reports whether that was in time.
func (w *Watch) Stop() bool {
	if w == nil {
		return false
	}
	w.task.mu.Lock()
	defer w.task.mu.Unlock()
	if w.task.Dead() {
		return false
	}
	w.task.watchers.Remove(&w.node)
	return true
}

type watcherFunc func(*Task)

func (f watcherFunc) Ended(t *Task) { f(t) }

// OnEnd is Watch.Start for a function. It returns nil if t has ended.
func (t *Task) OnEnd(notify func(*Task)) *Watch {
	w := new(Watch)
	if w.Start(t, watcherFunc(notify)) {
		return w
	}
	return nil
}
