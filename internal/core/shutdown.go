package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/fault"
	"github.com/greenhub/greenhub/internal/native"
)

// releaseWait is how long Run lets an abandoned loop close its descriptors. A
// loop that is stalled for longer closes them when it gets the baton back.
const releaseWait = 100 * time.Millisecond

// A shutdown kills in waves, so that clean-up finds its helpers alive, as it does
// after any other kill. In each, a greenlet is killed once its ancestors have ended.
const (
	mainWave   = iota + 1 // main's descendants; the hub still takes posts and new greenlets
	strayWave             // those without a parent: of Do, links, timers and callbacks
	closedWave            // helpers, and whatever has come since; now the hub takes no more
)

type shutdown struct {
	// Guarded by Hub.mu.
	wave    int   // zero before the shutdown
	doomed  int   // living tasks of that wave
	spared  bool  // some task may have yet to be killed
	failure error // why the hub stopped before main returned
	late    error // the first failure during the shutdown

	stopping    atomic.Bool // set under Hub.mu
	abandoned   atomic.Bool // nothing runs again
	begun, done native.Signal
	stragglers  func() string // describes who was left alive; the first answer stands

	// Owned by the baton's holder.
	flushing bool // only the adopted live, and the last callbacks are running
	returned bool // done is closed
}

func (s *shutdown) closed() bool { return s.wave == closedWave }

func (s *shutdown) doom(t *Task) {
	t.doomed = true
	s.doomed++
}

// Stopping reports, to any goroutine, whether the shutdown has begun.
func (h *Hub) Stopping() bool { return h.shutdown.stopping.Load() }

// Stopped reports, to any goroutine, whether Run may return.
func (h *Hub) Stopped() bool { return h.shutdown.done.Closed() }

// supervise is the rest of Run. It stays off the baton, so that the grace
// period holds even if a greenlet never lets go.
func (h *Hub) supervise() error {
	s := &h.shutdown
	<-s.begun
	if !s.done.Await(h.config.Grace) && (s.stragglers() == "" || !h.killSpared() || !s.done.Await(releaseWait)) {
		h.Abandon()
		h.Nudge()
		s.done.Await(releaseWait)
	}

	// The result is the first error, and what would otherwise be lost.
	first, abandoned := h.Failure(), s.abandoned.Load()
	errs := []error{first}
	if abandoned || h.adopter == nil { // the adopted may keep the loop running
		h.ledger.Close(abandoned, func(err error) { errs = append(errs, err) })
	}
	if err := h.main.Failure(); err != nil && s.failure != nil && !errors.Is(err, fault.ErrShutdownTimeout) {
		errs = append(errs, err)
	}
	if stragglers := s.stragglers(); stragglers != "" {
		errs = append(errs, fmt.Errorf("%w; they must return once a call fails with ErrKilled:%s", fault.ErrShutdownTimeout, stragglers))
	} else if !h.Stopped() || abandoned && !h.drained() {
		errs = append(errs, fmt.Errorf("%w: callbacks or microtasks were still running or queued", fault.ErrShutdownTimeout))
	}
	if len(errs) == 1 {
		return first
	}
	return errors.Join(errs...)
}

// Failure returns the error that Run is bound to return so far, to any goroutine.
func (h *Hub) Failure() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return cmp.Or(h.shutdown.failure, h.main.Err(), h.shutdown.late)
}

// Stop begins the shutdown, unless it has begun. A failure, if any, becomes
// Run's result: in place of main's, or in a shutdown if main had none.
func (h *Hub) Stop(failure error) {
	s := &h.shutdown
	h.mu.Lock()
	first := !s.stopping.Swap(true)
	if first {
		s.failure = failure
	} else if s.late == nil {
		s.late = failure
	}
	h.mu.Unlock()
	if first {
		close(s.begun)
		h.advanceShutdown()
	}
}

// Abandon gives up on the shutdown, from any goroutine: nothing runs again.
func (h *Hub) Abandon() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.shutdown.wave = closedWave
	h.shutdown.abandoned.Store(true)
}

// advanceShutdown begins the next wave if the last has ended.
func (h *Hub) advanceShutdown() {
	var victims []*Task
	h.mu.Lock()
	for s := &h.shutdown; s.doomed == 0 && !s.closed(); {
		s.wave++
		for t := range h.tasks.All() { // parents come first
			above := t.ancestor()
			fromMain := t == h.main || above != nil && (above == h.main || above.doomed)
			if s.closed() || !t.helper && (s.wave == strayWave || fromMain) {
				s.doom(t)
				victims = append(victims, t)
			}
		}
	}
	h.mu.Unlock()
	for _, t := range victims {
		t.killAfterAncestors()
	}
}

func (t *Task) killAfterAncestors() {
	if above := t.ancestor(); above == nil || above.OnEnd(func(*Task) { t.killAfterAncestors() }) == nil {
		t.Kill(nil)
	}
}

// killSpared kills those whose turn has yet to come, for a shutdown that is stuck.
// It reports whether there were any. Any goroutine may call it.
func (h *Hub) killSpared() (found bool) {
	var tasks []*Task
	h.mu.Lock()
	if h.shutdown.spared {
		h.shutdown.spared, tasks = false, slices.Collect(h.tasks.All())
	}
	h.mu.Unlock()
	for _, t := range tasks {
		found = found || !t.extras().scopes.Killed()
		t.Kill(nil)
	}
	return found
}

// windDown advances a shutdown, and reports whether the loop can end.
func (h *Hub) windDown() bool {
	s := &h.shutdown
	h.Take(nil)
	h.advanceShutdown()
	h.mu.Lock()
	empty, adopted := h.tasks.Front() == nil && s.closed(), h.adopted.Front() != nil
	h.mu.Unlock()
	if !empty || h.ledger.ReportHeld() {
		return false
	}
	drained := h.drained()
	if !adopted {
		return drained && (h.adopter == nil || h.adopter.TryClose())
	}
	if drained || s.flushing { // the adopted may never let the queue drain, so callbacks get one more pass
		h.letRunReturn()
	}
	s.flushing = true
	return false
}

// drained reports whether no job is queued.
func (h *Hub) drained() bool {
	h.mu.Lock()
	posted := len(h.inbox.jobs) > 0
	h.mu.Unlock()
	if posted {
		h.Nudge() // the sender may not have yet
	}
	return !posted && h.ready.Len() == 0 && h.micro.Len() == 0
}

// release frees what the hub holds, once the loop has ended.
func (h *Hub) release() {
	h.observer.Sleeping()
	h.shutdown.stragglers() // while there are any to describe
	// Ending the abandoned frees those who wait for them from outside the hub.
	for _, t := range h.Tasks(false) {
		if t.resumable() { // or else its killer is ending it
			t.Dismiss() // Run's error names it
			t.end(fault.ErrShutdownTimeout, false)
		}
	}
	hubs.Remove(h)
	h.baton.Close()
	h.world.Close()
	h.timers.Close()
	if h.shutdown.returned {
		h.ledger.Close(false, h.config.Log)
	}
	h.letRunReturn()
}

func (h *Hub) letRunReturn() {
	if !h.shutdown.returned {
		h.shutdown.returned = true
		close(h.shutdown.done)
	}
}
