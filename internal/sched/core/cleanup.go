package core

import "slices"

// A shutdown kills a greenlet only once its ancestors have ended. But an ancestor's clean-up
// may wait for that very greenlet, for its lock say. This file finds when the killed greenlets
// can get no further, and then kills others ahead of their turn.

// progress is what a task is doing about its kill.
type progress uint8

const (
	notCleaningUp progress = iota // it has not been killed, or has lent its goroutine to another
	cleaningUp                    // it can run, awaits a goroutine's work or a deferred call's I/O, or is in a shield of the program's
	inLibraryWait                 // the library waits on its behalf, as Serve does for its handlers
	inNativeWait                  // its wait may end by itself, or only once another greenlet acts
	wantsLock                     // only the lock's holder can end its wait
)

// InCleanUp tells the baton's holder whether t is inside a shield of the program's own.
func (t *Task) InCleanUp() bool { return t.Scopes().InCleanUp() }

// progress says what t is doing about its kill. It is for the baton's holder, between passes.
func (t *Task) progress() progress {
	scopes := &t.readExtras().scopes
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

// need is how much the killed greenlets may still need a task that has not been killed.
// When they are stuck, the least needed tasks are killed first.
type need uint8

const (
	unused        need = iota // it is in this wave, and no ancestor is about to use it
	laterWave                 // no ancestor is about to use it, but its wave has yet to begin
	stillInUse                // it is a helper of the library's, or the child of one that waits in the library
	notACandidate             // it has been killed, or its nearest ancestor has not
)

// need ranks t. The caller holds the baton and Hub.mu.
func (t *Task) need() need {
	above := t.ancestor()
	if above != nil && above.Dead() {
		above = nil
	}
	ancestorNotKilled := above != nil && !above.readExtras().scopes.Killed()
	if t.readExtras().scopes.Killed() || ancestorNotKilled {
		return notACandidate
	}
	parentLives := above != nil && above == t.parent.Load()
	switch {
	case t.helper, parentLives && above.progress() == inLibraryWait:
		return stillInUse
	case t.stage == notInWave:
		return laterWave
	}
	return unused
}

// unblockCleanUp kills tasks ahead of their turn if the killed greenlets may be waiting for them,
// and reports whether it did. It kills none while any greenlet is cleaning up, since that one may
// hold what the others wait for. Nor does it if all are in the library's waits, which end without
// further kills.
func (h *Hub) unblockCleanUp() bool {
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
	case found[inLibraryWait] && found[inNativeWait]: // tasks in use are kept, in case the native wait ends by itself
		return h.killLeastNeeded(laterWave)
	case found[inLibraryWait] && !found[wantsLock]:
		return false
	}
	return h.killLeastNeeded(stillInUse)
}

// stillCleaningUp reports whether a task that was cleaning up before still is, or a ready one
// is now. It saves most passes from looking at all the tasks.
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
			most = need
			chosen = append(chosen[:0], t)
		case need == most:
			chosen = append(chosen, t)
		}
	}
	for _, t := range chosen {
		s.waves.add(t)
	}
	if slices.ContainsFunc(chosen, s.waves.beganAfter) {
		s.graces.restart() // the stuck greenlets have spent their time waiting for this kill
	}
	h.mu.Unlock()
	for _, t := range chosen {
		t.killForShutdown()
	}
	return len(chosen) > 0
}
