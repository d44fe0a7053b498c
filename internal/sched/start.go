package sched

import "time"

// NewTask returns a greenlet that Start or StartAfter must then be called on.
// Any goroutine may call these.
func (h *Hub) NewTask(fn func() error) *Task {
	t := &Task{hub: h, fn: fn}
	t.scope, t.timer.alarm, t.member.Value = &t.root, t, t
	if h.config.Director != nil && h.held() {
		t.Place(h.running.Site())
	}
	return t
}

// NewChild is NewTask for the baton's holder, who becomes the parent if it is a
// greenlet.
func (h *Hub) NewChild(fn func() error) *Task {
	t := h.NewTask(fn)
	if parent := h.running; parent.IsGreenlet() {
		t.parent.Store(parent)
		t.Inherited = parent.Inherited
	}
	return t
}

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
	if above != nil && above.goroutine {
		return nil // a shutdown neither kills it nor waits for it
	}
	return above
}

// Start queues t's first run, and reports whether it did: once the hub is
// closed, t is born killed unless its parent is still cleaning up.
func (t *Task) Start() bool {
	if !t.admit() {
		return false
	}
	t.hub.enqueue(job{task: t})
	return true
}

// StartAfter is Start with a delay.
func (t *Task) StartAfter(d time.Duration) {
	if t.admit() {
		t.hub.timers.set(&t.timer, t.hub.after(d))
		t.hub.timersChanged()
	}
}

func (t *Task) admit() bool {
	if t.enlist(false) {
		return true
	}
	t.Kill(nil)
	return false
}

// enlist adds t to its hub, unless that is closed to it. loopRunning says that the
// caller knows the hub to be running still.
func (t *Task) enlist(loopRunning bool) bool {
	h := t.hub
	h.mu.Lock()
	h.lastID++
	t.id = h.lastID
	parent := t.parent.Load()
	inherits := parent != nil && parent.doomed
	if h.closed() && !inherits && !loopRunning && (!t.mustRun || h.tasks.Front() == nil || h.abandoned.Load()) {
		h.mu.Unlock()
		return false
	}
	h.tasks.PushBack(&t.member)
	t.listed, h.spared = true, true
	h.living++
	doomed := inherits || h.closed()
	if doomed {
		h.doom(t)
	}
	h.mu.Unlock()
	if doomed {
		t.killAfterAncestors()
	}
	return true
}

func (t *Task) delist() {
	h := t.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	if t.listed {
		h.living--
	}
	if t.goroutine {
		h.patched.goroutines.Remove(&t.member)
		return
	}
	h.tasks.Remove(&t.member)
	if t.doomed {
		h.doomed--
	}
}

// resumable is asked as t comes off the ready queue, where a greenlet killed
// before its start still has an entry.
func (t *Task) resumable() bool {
	return t.life.Load() == started || t.life.CompareAndSwap(unstarted, started)
}

// ring is t's own timer: a delayed start, or the deadline of a park.
func (t *Task) ring() {
	if t.life.Load() == started {
		t.interrupt(expired)
	} else {
		t.hub.ready.Push(job{task: t})
	}
}

// run is the whole life of a greenlet, on the goroutine that the baton gave it.
func (t *Task) run() {
	h := t.hub
	h.take(t)
	t.runnerID.Store(h.holder.Load())
	t.wearLabel()
	defer func() { // apart from the next, whose watchers may call runtime.Goexit
		t.shedLabel()
		if t == h.main {
			h.Stop(nil)
		}
	}()
	var err error
	var excused, returned bool
	defer func() {
		if returned {
			t.end(err, excused)
		} else {
			t.crash(unwound(recover()))
		}
	}()
	if err = t.fn(); err != nil {
		excused, err = t.classify(err) // calls err's methods, which may panic too
	}
	returned = true
}
