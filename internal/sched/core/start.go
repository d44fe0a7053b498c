package core

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/sched/fault"
)

// NewTask returns a greenlet, for one of the Start methods. Any goroutine may call these.
func (h *Hub) NewTask(fn func() error) *Task {
	t := &Task{hub: h, fn: fn}
	if h.Held() && h.running.Site() != nil {
		t.Place(h.running.Site())
	}
	return t
}

// NewChild is NewTask for the baton's holder, who becomes the parent if it is a greenlet.
func (h *Hub) NewChild(fn func() error) *Task {
	t := h.NewTask(fn)
	if parent := h.running; parent.IsGreenlet() {
		t.SetParent(parent, parent.peek().values.Inherited)
		t.InheritContextValues(parent)
	}
	return t
}

// SetParent makes t, which has not been started, a child of a greenlet of its hub.
func (t *Task) SetParent(parent *Task, inherited map[any]any) {
	if t.parent.Store(parent); inherited != nil {
		t.Values().Inherited = inherited
	}
}

// MakeHelper is for a greenlet, not yet started, that anyone's clean-up may depend on.
func (t *Task) MakeHelper() { t.helper = true }

// Parent returns the greenlet that made t, while t lives. Any goroutine may call it.
func (t *Task) Parent() *Task {
	if parent := t.parent.Load(); !t.Dead() {
		return parent
	}
	return nil
}

// ancestor returns the nearest spawned greenlet above t that lives, or else main
// if t descends from that.
func (t *Task) ancestor() *Task {
	above := t.parent.Load()
	for above != nil && above.Dead() && above != t.hub.main {
		above = above.parent.Load()
	}
	if above != nil && above.adopted {
		return nil // a shutdown neither kills it nor waits for it
	}
	return above
}

// Start queues t's first run, and reports whether it did: once the hub is
// closed, t is born killed unless its parent is still cleaning up.
func (t *Task) Start() bool {
	if !t.enlist(false) {
		t.Kill(nil)
		return false
	}
	t.hub.enqueue(Job{Task: t})
	return true
}

// StartAfter is Start with a delay.
func (t *Task) StartAfter(d time.Duration) {
	if t.enlist(false) {
		t.hub.timers.Set(&t.extras().timer, t.hub.after(d))
		t.hub.timersChanged()
	} else {
		t.Kill(nil)
	}
}

// StartAnyway is Start for a greenlet that runs even if it is killed first, and even
// in a closed hub, provided that another lives or the caller knows that the loop runs.
func (t *Task) StartAnyway(loopRunning bool) bool {
	if t.mustRun = true; !t.enlist(loopRunning) {
		return false
	}
	t.hub.enqueue(Job{Task: t})
	return true
}

// enlist adds t to its hub, unless that is closed to it.
func (t *Task) enlist(loopRunning bool) bool {
	h, s := t.hub, &t.hub.shutdown
	h.mu.Lock()
	h.lastID++
	t.id = h.lastID
	parent := t.parent.Load()
	inherits := parent != nil && parent.stage != notInWave && !parent.Dead() && (!t.helper || s.waves.closed())
	loopRunning = loopRunning || t.mustRun && h.tasks.Front() != nil && !s.abandoned.Load()
	if s.waves.closed() && !inherits && !loopRunning {
		h.mu.Unlock()
		return false
	}
	t.member.Value = t
	h.tasks.PushBack(&t.member)
	h.living++
	inWave := inherits || s.waves.closed()
	if inWave {
		s.waves.add(t)
	}
	h.mu.Unlock()
	if inWave {
		t.killAfterAncestors()
	}
	return true
}

func (t *Task) delist() {
	h := t.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if t.member.Value == nil {
		return
	}
	h.living--
	if t.stage != notInWave {
		h.shutdown.waves.living--
	}
	if t.adopted {
		h.adopted.Remove(&t.member)
	} else {
		h.tasks.Remove(&t.member)
	}
}

// resumable is asked as t comes off the ready queue, where a greenlet killed
// before its start still has an entry.
func (t *Task) resumable() bool {
	return t.life.Load() == started || t.life.CompareAndSwap(unstarted, started) || t.halted
}

// Run is the whole life of a greenlet, on the goroutine that the baton gave it.
// Its frame lies under all the greenlet's own, so it leaves the work to others.
func (t *Task) Run() {
	t.begin()
	defer t.leave() // apart from finish, whose watchers may call runtime.Goexit
	defer t.finish()
	t.classify(t.fn())
}

func (t *Task) begin() {
	t.hub.Take(t)
	t.runner.Store(t.hub.holder.Load())
	t.hub.observer.Running(t)
}

func (t *Task) classify(err error) {
	if err != nil {
		t.excused, t.err = t.extras().scopes.Classify(err) // calls err's methods, which may panic too
	}
	t.returned = true
}

func (t *Task) finish() {
	if !t.returned {
		t.err = fault.Panic(recover())
		if t != t.hub.main && t.hub.stopsFor(fmt.Errorf("%s: %w", t, t.err)) {
			t.SuppressReport()
		}
	}
	t.end(t.err, t.excused)
}

func (t *Task) leave() {
	if t.hub.observer.Ended(t); t == t.hub.main {
		t.hub.Stop(nil)
	}
}
