package sched

import "slices"

// Site is a simulated machine, from its boot to its crash. Whatever a greenlet
// starts, links and timers included, runs at its site. A nil Site is main's.
type Site struct {
	Value any
	down  bool
	alone map[any]any // Task.Inherited for a task that inherits nothing else
}

type siteKey struct{}

// NewSite returns a site that carries value.
func NewSite(value any) *Site {
	s := &Site{Value: value}
	s.alone = map[any]any{siteKey{}: s}
	return s
}

// Down reports whether s has crashed.
func (s *Site) Down() bool { return s != nil && s.down }

// Site returns where t runs. The caller holds the baton.
func (t *Task) Site() *Site {
	s, _ := t.Inherited[siteKey{}].(*Site)
	return s
}

// Place puts t, which has not started, at s.
func (t *Task) Place(s *Site) {
	t.Inherited = nil
	if s != nil {
		t.Inherited = s.alone
	}
}

// bind makes a timer's function act at s, and not at all after a crash.
func (s *Site) bind(h *Hub, fire func()) func() {
	return func() {
		if !s.Down() {
			h.callbacks.Place(s)
			fire()
			h.callbacks.Place(nil)
		}
	}
}

// Crash kills the greenlets at s, in spawn order, and returns those that have yet
// to unwind. The caller holds the baton.
func (h *Hub) Crash(s *Site) (dying []*Task) {
	s.down = true
	h.mu.Lock()
	tasks := slices.Collect(h.tasks.All())
	h.mu.Unlock()
	for _, t := range tasks {
		if t.Site() != s {
			continue
		}
		if t.haltIfDown(); !t.Dead() {
			dying = append(dying, t)
		}
	}
	return dying
}

// haltIfDown kills t if its site has crashed. Nothing starts there, not even a
// link, and what the dead fail with is nobody's business. A report of an earlier
// error still goes out.
func (t *Task) haltIfDown() {
	if t.Site().Down() && !t.reporter {
		t.mustRun = false
		t.Dismiss()
		t.Kill(nil)
	}
}

// NewNetworkTimer is NewTimer for what belongs to no site, such as a packet.
func (h *Hub) NewNetworkTimer(fire func()) *Timer {
	return &Timer{hub: h, timer: timer{alarm: alarmFunc(fire)}}
}
