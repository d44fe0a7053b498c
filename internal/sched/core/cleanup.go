package core

import "slices"

// A shutdown kills a greenlet only once its ancestors have ended. But an ancestor's clean-up
// may wait for that very greenlet, for its lock say. This file finds when the killed greenlets
// can get no further, and then kills others ahead of their turn.

// progress is what a task is doing about its kill.
type progress uint8

const (
	// The task has not been killed, has ended, or has lent its goroutine to another in RunInline.
	notCleaningUp progress = iota
	// The task is taken to be getting on with its clean-up. It can run, or waits for a goroutine's
	// work or a deferred call's I/O, or is inside a shield that the program set up.
	cleaningUp
	// The library waits on the task's behalf, as Serve does for its handlers.
	inLibraryWait
	// The task is in one of Go's own waits, which may end by itself or may need another greenlet.
	inNativeWait
	// The task waits for a lock, so only the lock's holder can end its wait.
	wantsLock
)

// InCleanUp tells the baton's holder whether t is inside a shield of the program's own.
func (t *Task) InCleanUp() bool { return t.Scopes().InCleanUp() }

// progress says what t is doing about its kill. Only the baton's holder may call it, between passes.
func (t *Task) progress() progress {
	scopes := &t.readExtras().scopes
	if !scopes.Killed() || t.Dead() {
		return notCleaningUp
	}
	status := t.wait.Load() & statusMask
	inRunInline := t.waiting == 0 && status == shielded
	switch {
	case inRunInline:
		return notCleaningUp
	case scopes.InCleanUp() || t.waiting&Work != 0 || t.InAbortableCall():
		return cleaningUp
	case t.hub.baton.InNativeWait(t):
		if t.hub.baton.WantsLock(t) {
			return wantsLock
		}
		return inNativeWait
	case status == shielded && t.waiting&Outside == 0:
		// Only a greenlet of this hub can end such a wait, so it counts as a wait for a lock.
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
	ancestor := t.ancestor()
	if ancestor != nil && ancestor.Dead() { // ancestor returns main even after it has ended
		ancestor = nil
	}
	ancestorNotKilled := ancestor != nil && !ancestor.readExtras().scopes.Killed()
	if t.readExtras().scopes.Killed() || ancestorNotKilled {
		return notACandidate
	}
	parentLives := ancestor != nil && ancestor == t.parent.Load()
	switch {
	case t.helper, parentLives && ancestor.progress() == inLibraryWait:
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
	if h.allEnded() || h.stillCleaningUp() {
		return false
	}
	var found [wantsLock + 1]bool // found[p] says that some task's progress is p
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
	case found[inLibraryWait] && found[inNativeWait]:
		// The native wait may end by itself, so leave the tasks that are stillInUse alive.
		return h.killLeastNeeded(laterWave)
	case found[inLibraryWait] && !found[wantsLock]:
		return false
	}
	return h.killLeastNeeded(stillInUse)
}

// allEnded reports whether nobody is left to kill, which then stays so. Thousands of halted
// tasks may have yet to unwind, a pass each, and none of those passes need look at them all.
func (h *Hub) allEnded() bool {
	s := &h.shutdown
	if s.allEnded {
		return true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for t := range h.tasks.All() {
		if !t.Dead() {
			return false
		}
	}
	s.allEnded = s.waves.closed()
	return s.allEnded
}

// stillCleaningUp reports whether a task is cleaning up, looking only at those that were when last
// seen and at those that are ready to run. It saves most passes from looking at all the tasks.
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

// killLeastNeeded finds the lowest need that any task has, and kills every task with that need.
// It kills none whose need is above limit, and reports whether it killed any.
func (h *Hub) killLeastNeeded(limit need) bool {
	s := &h.shutdown
	lowest := limit
	var chosen []*Task
	h.mu.Lock()
	for t := range h.tasks.All() {
		switch need := t.need(); {
		case need < lowest:
			lowest = need
			chosen = append(chosen[:0], t)
		case need == lowest:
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
