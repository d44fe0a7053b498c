package core

import "time"

// NewTask returns a greenlet, to be given to one of the Start methods. Any goroutine
// may call it, and those methods.
func (h *Hub) NewTask(fn func() error) *Task {
	t := new(Task)
	h.initTask(t, fn)
	return t
}

func (h *Hub) initTask(t *Task, fn func() error) {
	t.hub = h
	t.fn = fn
	if h.Held() && h.running.Site() != nil {
		t.Place(h.running.Site())
	}
}

// NewChild is NewTask for the baton's holder, who becomes the parent if it is a greenlet.
func (h *Hub) NewChild(fn func() error) *Task {
	t := h.NewTask(fn)
	if parent := h.running; parent.IsGreenlet() {
		t.SetParent(parent, parent.readExtras().values.Inherited)
		t.InheritContextValues(parent)
	}
	return t
}

// SetParent makes t, which has not been started, a child of a greenlet of its hub.
func (t *Task) SetParent(parent *Task, inherited map[any]any) {
	t.parent.Store(parent)
	if inherited != nil {
		t.Values().Inherited = inherited
	}
}

// MakeHelper has a shutdown kill t last, since anyone's clean-up may depend on it. t has not been started.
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

// StartAnyway is Start for a greenlet that runs even if it is killed first. It runs in a closed
// hub too, provided that another greenlet lives or the caller knows that the loop is running.
func (t *Task) StartAnyway(loopRunning bool) bool {
	t.mustRun = true
	if !t.enlist(loopRunning) {
		return false
	}
	t.hub.enqueue(Job{Task: t})
	return true
}

// enlist adds t to its hub, and reports false if the hub is closed to it.
func (t *Task) enlist(loopRunning bool) bool {
	h, s := t.hub, &t.hub.shutdown
	h.mu.Lock()
	h.lastID++
	t.id = h.lastID
	closed := s.waves.closed()
	joinsParent := t.joinsParentsWave()
	loopStaysAlive := loopRunning || t.mustRun && h.keptAliveByTasks()
	admitted := !closed || joinsParent || loopStaysAlive
	if !admitted {
		h.mu.Unlock()
		return false
	}
	t.member.Value = t
	h.tasks.PushBack(&t.member)
	h.living++
	inWave := joinsParent || closed
	if inWave {
		s.waves.add(t)
	}
	h.mu.Unlock()
	if inWave {
		t.killAfterAncestors()
	}
	return true
}

// joinsParentsWave reports whether t's parent is being shut down, and t is to be along with it.
// A helper waits for the last wave. The caller holds Hub.mu.
func (t *Task) joinsParentsWave() bool {
	parent := t.parent.Load()
	parentInWave := parent != nil && parent.stage != notInWave && !parent.Dead()
	return parentInWave && (!t.helper || t.hub.shutdown.waves.closed())
}

// keptAliveByTasks reports whether the loop must go on for a greenlet's sake. The caller holds h.mu.
func (h *Hub) keptAliveByTasks() bool {
	return h.tasks.Front() != nil && !h.shutdown.abandoned.Load()
}

// delist undoes enlist, if that added t.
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

// resumable marks t as started, and reports whether it may run. A greenlet that was killed
// before its start may not, though it still has an entry in the ready queue.
func (t *Task) resumable() bool {
	return t.life.Load() == started || t.life.CompareAndSwap(unstarted, started) || t.halted
}
