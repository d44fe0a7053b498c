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
		t.parent, t.Inherited = parent, parent.Inherited
	}
	return t
}

// Parent returns the greenlet that made t, while t lives. Any goroutine may call it.
func (t *Task) Parent() *Task {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.parent
}

// Start queues t's first run, and reports whether it did: during a shutdown t
// is born killed, unless shielded clean-up starts it.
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
	if t.enlist(t.hub.closing.Load() && t.hub.held() && t.hub.running.inShield()) {
		return true
	}
	t.Kill(nil)
	return false
}

// enlist adds t to its hub, which refuses during a shutdown unless forced. It
// takes a link as long as any greenlet lives to keep the loop running.
func (t *Task) enlist(force bool) bool {
	h := t.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastID++
	t.id = h.lastID
	force = force || t.mustRun && h.tasks.Front() != nil && !h.abandoned.Load()
	if h.closing.Load() && !force {
		return false
	}
	h.tasks.PushBack(&t.member)
	t.listed = true
	h.living++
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
	var err error
	var killed, returned bool
	defer func() {
		if returned {
			t.conclude(err, killed)
		} else {
			t.crash(unwound(recover()))
		}
		t.shedLabel()
		if t == h.main {
			h.Stop(nil)
		}
	}()
	if err = t.fn(); err != nil {
		killed, err = t.classify(err) // calls err's methods, which may panic too
	}
	returned = true
}
