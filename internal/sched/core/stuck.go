package core

import "slices"

// progress is what a task is doing about its kill.
type progress uint8

const (
	notCleaningUp progress = iota // it has not been killed, or has lent its goroutine to another
	cleaningUp                    // it can run, awaits a goroutine's work or a deferred call's I/O, or is in a shield of the program's
	inLibraryWait                 // the library waits on its behalf, as Serve does for its handlers
	inNativeWait                  // that may end by itself, or only once another greenlet acts
	wantsLock                     // only the lock's holder can end that
)

// InCleanUp tells the baton's holder whether t is inside a shield of the program's own.
func (t *Task) InCleanUp() bool { return t.Scopes().InCleanUp() }

// progress is for the baton's holder, between passes.
func (t *Task) progress() progress {
	scopes := &t.peek().scopes
	if !scopes.Killed() || t.Dead() {
		return notCleaningUp
	}
	status := t.wait.Load() & statusMask
	switch {
	case t.waiting == 0 && status == shielded: // in RunInline
		return notCleaningUp
	case scopes.InCleanUp() || t.waiting&Work != 0 || t.InAbortableCall():
		return cleaningUp
	case t.hub.baton.InNativeWait(t):
		if t.hub.baton.WantsLock(t) {
			return wantsLock
		}
		return inNativeWait
	case status == shielded && t.waiting&Outside == 0:
		return wantsLock
	case status == shielded || status == parked:
		return inLibraryWait
	}
	return cleaningUp
}

// need is how much the killed may yet need a task that has not been. When they are
// stuck, the least needed go first.
type need uint8

const (
	leftover   need = iota // of this wave, and no ancestor is about to use it
	laterWave              // likewise, but its wave has yet to begin
	stillInUse             // a helper of the library's, or the child of one that waits in the library
	notYet                 // it has been killed, or its nearest ancestor has not
)

// need is for the baton's holder, with h.mu.
func (t *Task) need() need {
	above := t.ancestor()
	if above != nil && above.Dead() {
		above = nil
	}
	switch {
	case t.peek().scopes.Killed() || above != nil && !above.peek().scopes.Killed():
		return notYet
	case t.helper || above != nil && above == t.parent.Load() && above.progress() == inLibraryWait:
		return stillInUse
	case t.stage == notInWave:
		return laterWave
	}
	return leftover
}

// relieveCleanUp kills tasks ahead of their turn if the killed may be waiting for them, and
// reports whether it did. They are not while any is cleaning up, since that one may be the
// holder. Nor are they if all are in the library's waits, which end without further kills.
func (h *Hub) relieveCleanUp() bool {
	s := &h.shutdown
	if h.stillCleaningUp() {
		return false
	}
	var found [wantsLock + 1]bool
	h.mu.Lock()
	for t := range h.tasks.All() {
		progress := t.progress()
		found[progress] = true
		if progress == cleaningUp {
			s.active = append(s.active, t)
		}
	}
	h.mu.Unlock()
	switch {
	case found[cleaningUp]:
		return false
	case found[inLibraryWait] && found[inNativeWait]: // those in use are kept, in case it ends by itself
		return h.killLeastNeeded(laterWave)
	case found[inLibraryWait] && !found[wantsLock]:
		return false
	}
	return h.killLeastNeeded(stillInUse)
}

// stillCleaningUp looks among the tasks that were cleaning up before and those that are
// ready, so that most passes need not look at all the tasks.
func (h *Hub) stillCleaningUp() bool {
	s := &h.shutdown
	h.Collect() // so that a native wait which has ended no longer counts
	for len(s.active) > 0 && s.active[0].progress() != cleaningUp {
		s.active = s.active[1:]
	}
	if len(s.active) > 0 {
		return true
	}
	for i := range h.ready.Len() {
		if t := h.ready.At(i).Task; t != nil && t.progress() == cleaningUp {
			s.active = append(s.active, t)
		}
	}
	return len(s.active) > 0
}

// killLeastNeeded kills the tasks whose need is the least, unless that is above most.
// It reports whether there were any.
func (h *Hub) killLeastNeeded(most need) bool {
	s := &h.shutdown
	var chosen []*Task
	h.mu.Lock()
	for t := range h.tasks.All() {
		switch need := t.need(); {
		case need < most:
			most, chosen = need, append(chosen[:0], t)
		case need == most:
			chosen = append(chosen, t)
		}
	}
	for _, t := range chosen {
		s.waves.add(t)
	}
	if slices.ContainsFunc(chosen, s.waves.found) {
		s.graces.restart() // the stuck have only been waiting for this
	}
	h.mu.Unlock()
	for _, t := range chosen {
		t.killForShutdown()
	}
	return len(chosen) > 0
}
