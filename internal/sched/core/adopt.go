package core

// Adopt queues a greenlet that the baton has found running, as the goroutine with
// the given id. A shutdown neither kills it nor waits for it.
func (h *Hub) Adopt(id int64) *Task {
	t := h.NewTask(nil)
	t.adopted = true
	t.member.Value = t
	t.life.Store(started)
	t.runner.Store(id)
	h.ready.Push(Job{Task: t})
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastID++
	h.living++
	t.id = h.lastID
	h.adopted.PushBack(&t.member)
	return t
}

// Adopted reports whether a go statement made t.
func (t *Task) Adopted() bool { return t.adopted }

// EndAdopted records that the goroutine of t has ended, if t was adopted.
func (t *Task) EndAdopted() {
	if t.adopted && !t.Dead() {
		t.hub.observer.Left(t)
		t.end(nil, false)
	}
}

// BeginNativeWait records that t has given the baton up to wait in one of Go's own ways.
func (t *Task) BeginNativeWait() {
	t.parkedAt = t.hub.lastClockRead
	t.hub.idle.awaitingOutside++
	if x := t.readExtras(); x.scopes.Cancelled() {
		x.waitedAgain.Store(true)
	}
}

// EndNativeWait queues t again, once its native wait has ended.
func (t *Task) EndNativeWait() {
	t.hub.idle.awaitingOutside--
	t.hub.ready.Push(Job{Task: t})
}
