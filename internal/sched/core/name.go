package core

import "fmt"

// ID returns t's number in its hub. Any goroutine may call it, and the four below.
func (t *Task) ID() uint64 { return t.id }

// Name returns what SetName was given.
func (t *Task) Name() string {
	if name := t.readExtras().name.Load(); name != nil {
		return *name
	}
	return ""
}

// SetName names t. Only a goroutine can label itself, so unless t is the caller,
// the observer hears of it when t next runs.
func (t *Task) SetName(name string) {
	t.extras().name.Store(&name)
	t.Relabel()
	if t.hub.Held() && t.hub.running == t {
		t.noticeName()
	}
}

// Relabel has Observer.Running called again when t next runs.
func (t *Task) Relabel() { t.extras().renamed.Store(true) }

// String names t in reports.
func (t *Task) String() string {
	if name := t.Name(); name != "" {
		return fmt.Sprintf("greenlet %d %q", t.id, name)
	}
	return fmt.Sprintf("greenlet %d", t.id)
}

// noticeName tells the observer if t has a new name. It follows every switch, so it is
// kept small enough to inline.
func (t *Task) noticeName() {
	if t.optional.Load() != nil {
		t.tellName()
	}
}

func (t *Task) tellName() {
	renamed := &t.readExtras().renamed
	if renamed.Load() && renamed.Swap(false) { // the Load saves most switches a write
		t.hub.observer.Running(t)
	}
}
