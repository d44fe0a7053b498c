package core

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// releaseWait is how long Run lets an abandoned loop close its descriptors. A
// loop that is stalled for longer closes them when it gets the baton back.
const releaseWait = 100 * time.Millisecond

// shutdown is the state of a hub's end. waves.go says who is killed when, grace.go how long
// each has to end, and cleanup.go what happens if their clean-up is stuck.
type shutdown struct {
	// Guarded by Hub.mu.
	waves       waves
	graces      graces
	failure     error // why the hub stopped before main returned
	lateFailure error // the first failure during the shutdown

	stopping   atomic.Bool // set under Hub.mu
	abandoned  atomic.Bool // nothing runs again
	begun      native.Signal
	done       native.Signal
	stragglers func() string // describes who was left alive; the first answer stands

	// Owned by the baton's holder.
	active   []*Task // the tasks that were last found cleaning up
	allEnded bool    // every task has ended or been halted, and the hub takes no more
	flushing bool    // only adopted greenlets are left, and the last callbacks are running
	returned bool    // done is closed, so Run may return

	// outlivesRun says that adopted greenlets keep the loop running. It is set before done is closed.
	outlivesRun bool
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
	done := h.awaitLoop() || h.endWithoutStragglers()
	if !done {
		h.Abandon()
		h.Nudge()
		s.done.Await(releaseWait)
	}
	return h.result()
}

// result returns what Run does: the first error, joined with those that would otherwise be lost.
func (h *Hub) result() error {
	s := &h.shutdown
	first := h.Failure()
	abandoned := s.abandoned.Load()
	errs := []error{first}
	if abandoned || !s.outlivesRun { // the error handler will not run again
		h.ledger.Close(abandoned, func(err error) { errs = append(errs, err) })
	}
	mainFailure := h.main.Failure()
	mainFailedToo := mainFailure != nil && s.failure != nil
	if mainFailedToo && !errors.Is(mainFailure, fault.ErrShutdownTimeout) {
		errs = append(errs, mainFailure)
	}
	switch stragglers := s.stragglers(); {
	case stragglers != "":
		errs = append(errs, fmt.Errorf("%w; they must return once a call fails with ErrKilled:%s", fault.ErrShutdownTimeout, stragglers))
	case !h.Stopped(), abandoned && !h.drained():
		errs = append(errs, fmt.Errorf("%w: callbacks or microtasks were still running or queued", fault.ErrShutdownTimeout))
	}
	if len(errs) == 1 {
		return first
	}
	return errors.Join(errs...)
}

// endWithoutStragglers is for a shutdown in which a grace has run out. It notes who is
// left, lets the others have their own graces, and reports whether the loop is then done.
func (h *Hub) endWithoutStragglers() bool {
	if h.shutdown.stragglers() == "" {
		return false // only callbacks are left
	}
	h.killRest()
	h.awaitGraces()
	return h.shutdown.done.Await(releaseWait)
}

// Failure returns the error that Run is bound to return so far, to any goroutine.
func (h *Hub) Failure() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return cmp.Or(h.shutdown.failure, h.main.Err(), h.shutdown.lateFailure)
}

// Stop begins the shutdown, unless it has begun. A failure that begins it becomes Run's result,
// in place of main's. One that comes later becomes the result only if there is no other.
func (h *Hub) Stop(failure error) {
	s := &h.shutdown
	h.mu.Lock()
	first := !s.stopping.Swap(true)
	if first {
		s.failure = failure
		s.graces.restart()
	} else if s.lateFailure == nil {
		s.lateFailure = failure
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
	h.shutdown.waves.current = closedWave
	h.shutdown.abandoned.Store(true)
}

// windDown advances a shutdown, and reports whether the loop can end.
func (h *Hub) windDown() bool {
	s := &h.shutdown
	h.Take(nil)
	h.advanceShutdown()
	for h.unblockCleanUp() {
		// The tasks that it killed may have ended at once, so look again.
	}
	h.mu.Lock()
	allEnded := h.tasks.Front() == nil && s.waves.closed()
	hasAdopted := h.adopted.Front() != nil
	h.mu.Unlock()
	if !allEnded || h.ledger.ReportHeld() {
		return false
	}
	drained := h.drained()
	if !hasAdopted {
		return drained && h.baton.TryClose()
	}
	// The adopted may never let the queue drain, so callbacks get only one more pass.
	callbacksDone := drained || s.flushing
	if callbacksDone && !s.returned {
		s.outlivesRun = true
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
		h.Nudge() // the sender may not have done so yet
	}
	return !posted && h.ready.Len() == 0 && h.microtasks.Len() == 0
}

// release frees what the hub holds, once the loop has ended.
func (h *Hub) release() {
	h.observer.Sleeping()
	h.shutdown.stragglers() // this records them while they still live
	// Ending the abandoned greenlets frees those who wait for them from outside the hub.
	for _, t := range h.Tasks(false) {
		if t.resumable() { // otherwise its killer is ending it
			t.SuppressReport() // Run's error names it
			t.end(fault.ErrShutdownTimeout, false)
		}
	}
	hubs.remove(h)
	h.baton.Close()
	h.world.Close()
	h.timers.Close()
	if h.shutdown.outlivesRun {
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
