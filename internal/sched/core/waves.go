package core

import "slices"

// A shutdown kills in waves, so that clean-up finds its helpers alive, as it does
// after any other kill. In each, a greenlet is killed once its ancestors have ended,
// or sooner if the clean-up is stuck.
const (
	mainWave       = iota + 1 // main's descendants; the hub still takes posts and new greenlets
	parentlessWave            // those without a parent: of Do, links, timers and callbacks
	closedWave                // helpers, and whatever has come since; now the hub takes no more
)

// stage is how far the shutdown has come with a task.
type stage uint8

const (
	notInWave stage = iota
	awaitingKill
	killSent
)

// waves is guarded by Hub.mu.
type waves struct {
	current int    // zero before the shutdown
	living  int    // how many tasks of that wave and earlier ones have yet to end
	lastID  uint64 // the highest id of a task when the wave began
}

func (w *waves) closed() bool { return w.current == closedWave }

// add makes the present wave wait for t, unless it does already.
func (w *waves) add(t *Task) {
	if t.stage == notInWave {
		t.stage = awaitingKill
		w.living++
	}
}

// beganAfter reports whether t was there when the wave began. A task that was not is part of
// another's clean-up, and gets no grace of its own: otherwise clean-ups that spawn could
// prolong the shutdown for ever.
func (w *waves) beganAfter(t *Task) bool { return t.id <= w.lastID }

// advanceShutdown begins the next wave if the last has ended.
func (h *Hub) advanceShutdown() {
	var added []*Task
	h.mu.Lock()
	w := &h.shutdown.waves
	for w.living == 0 && !w.closed() {
		added = h.beginWave()
	}
	h.mu.Unlock()
	for _, t := range added {
		t.killAfterAncestors()
	}
}

// beginWave returns the tasks of the next wave. The caller holds h.mu.
func (h *Hub) beginWave() (added []*Task) {
	w := &h.shutdown.waves
	w.current++
	w.lastID = h.lastID
	for t := range h.tasks.All() { // parents come first
		if t.stage == notInWave && t.belongsTo(w.current) {
			w.add(t)
			added = append(added, t)
		}
	}
	return added
}

// belongsTo reports whether t is to be killed in the given wave, if no earlier one had it.
func (t *Task) belongsTo(wave int) bool {
	switch {
	case wave == closedWave:
		return true
	case t.helper:
		return false
	case wave == parentlessWave, t == t.hub.main:
		return true
	}
	above := t.ancestor()
	if above == nil {
		return false
	}
	return above == t.hub.main || above.stage != notInWave
}

// killAfterAncestors kills t, which is in the wave, once it has no living ancestor.
func (t *Task) killAfterAncestors() {
	if t.Dead() {
		return // otherwise it would go on to watch each of its ancestors in turn
	}
	if above := t.ancestor(); above != nil {
		watch := above.OnEnd(func(*Task) { t.killAfterAncestors() })
		if watch != nil {
			return
		}
	}
	t.killForShutdown()
}

// killForShutdown kills t, which is in the wave, and starts its grace.
func (t *Task) killForShutdown() {
	h, s := t.hub, &t.hub.shutdown
	h.mu.Lock()
	if t.stage == awaitingKill {
		t.stage = killSent
		if s.waves.beganAfter(t) {
			s.graces.start(t)
		}
	}
	h.mu.Unlock()
	t.Kill(nil)
}

// killRest kills every task that the shutdown has not killed yet. Any goroutine may call it.
func (h *Hub) killRest() {
	w := &h.shutdown.waves
	h.mu.Lock()
	w.lastID = h.lastID // this is the last kill that is waited for, so all may have a grace
	tasks := slices.Collect(h.tasks.All())
	for _, t := range tasks {
		w.add(t)
	}
	h.mu.Unlock()
	for _, t := range tasks {
		t.killForShutdown()
	}
}
