package sched

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// releaseWait is how long Run lets an abandoned loop close its descriptors. A
// loop that is stalled for longer closes them when it gets the baton back.
const releaseWait = 100 * time.Millisecond

// A shutdown kills in waves, so that clean-up finds its helpers alive, as it does
// after any other kill. In each, a greenlet is killed once its ancestors have ended.
const (
	mainWave   = iota + 1 // main's descendants; the hub still takes posts and new greenlets
	strayWave             // those without a parent: of Do, links, timers and callbacks
	closedWave            // whatever has come since; now the hub takes no more
)

// closed reports whether h refuses work from outside. h.mu is held.
func (h *Hub) closed() bool { return h.wave == closedWave }

// supervise is the rest of Run. It stays off the baton, so that the grace
// period holds even if a greenlet never lets go.
func (h *Hub) supervise(m *monitor) error {
	defer m.close()
	m.watch(h.stopping, nil)
	grace := time.NewTimer(h.config.Grace)
	defer grace.Stop()
	if m.watch(h.stopped, grace.C); !h.hasStopped() && h.stragglers() != "" && h.killSpared() {
		h.awaitStop(releaseWait) // their defers get a moment
	}
	if !h.hasStopped() {
		h.abandon()
		h.nudge()
		h.awaitStop(releaseWait)
	}
	return h.result()
}

// result returns what Run does: its first error, and what would otherwise be lost.
func (h *Hub) result() error {
	h.mu.Lock()
	first, posted := cmp.Or(h.failure, h.main.Err(), h.late), len(h.inbox.jobs) > 0
	h.mu.Unlock()
	var more []error
	abandoned := h.abandoned.Load()
	if abandoned || h.patched == nil { // goroutines may keep a patched hub running
		more = h.ledger.close(abandoned)
	}
	if err := h.main.Failure(); err != nil && h.failure != nil && !errors.Is(err, ErrShutdownTimeout) {
		more = append(more, err)
	}
	if stragglers := h.stragglers(); stragglers != "" {
		more = append(more, fmt.Errorf("%w; they must return once a call fails with ErrKilled:%s", ErrShutdownTimeout, stragglers))
	} else if !h.hasStopped() || abandoned && (posted || h.ready.Len() > 0 || h.micro.queue.Len() > 0) {
		more = append(more, fmt.Errorf("%w: callbacks or microtasks were still running or queued", ErrShutdownTimeout))
	}
	if len(more) == 0 {
		return first
	}
	return errors.Join(first, errors.Join(more...))
}

func (h *Hub) awaitStop(limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-h.stopped:
	case <-timer.C:
	}
}

func (h *Hub) hasStopped() bool {
	select {
	case <-h.stopped:
		return true
	default:
		return false
	}
}

// Stop begins the shutdown, unless it has begun. A failure, if any, becomes
// Run's result: in place of main's, or in a shutdown if main had none. The
// caller holds the baton.
func (h *Hub) Stop(failure error) {
	h.mu.Lock()
	first := !h.closing.Swap(true)
	if first {
		h.failure = failure
	} else if h.late == nil {
		h.late = failure
	}
	h.mu.Unlock()
	if first {
		close(h.stopping)
		h.advanceShutdown()
	}
}

// advanceShutdown begins the next wave if the last has ended.
func (h *Hub) advanceShutdown() {
	var victims []*Task
	h.mu.Lock()
	for h.doomed == 0 && !h.closed() {
		h.wave++
		for t := range h.tasks.All() { // parents come first
			above := t.ancestor()
			if h.wave > mainWave || t == h.main || above != nil && (above == h.main || above.doomed) {
				h.doom(t)
				victims = append(victims, t)
			}
		}
	}
	h.mu.Unlock()
	for _, t := range victims {
		t.killAfterAncestors()
	}
}

// doom makes t part of the present wave. h.mu is held.
func (h *Hub) doom(t *Task) {
	t.doomed = true
	h.doomed++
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
	if h.spared {
		h.spared, tasks = false, slices.Collect(h.tasks.All())
	}
	h.mu.Unlock()
	for _, t := range tasks {
		t.mu.Lock()
		found = found || t.root.cause == nil
		t.mu.Unlock()
		t.Kill(nil)
	}
	return found
}

// windDown advances a shutdown, and reports whether nothing is left to run.
func (h *Hub) windDown() bool {
	h.advanceShutdown()
	h.mu.Lock()
	empty, posted := h.tasks.Front() == nil && h.closed(), len(h.inbox.jobs) > 0
	h.mu.Unlock()
	if posted {
		h.nudge() // the sender may not have yet
	}
	if empty && h.ledger.reportHeld() {
		return false
	}
	drained := !posted && h.ready.Len() == 0 && h.micro.queue.Len() == 0
	if empty && h.patched != nil {
		return h.patched.windDown(drained)
	}
	return empty && drained
}

// writeOff ends the greenlets that will never be resumed, so that those who
// wait for them from outside the hub do not wait for ever.
func (h *Hub) writeOff() {
	h.stragglers() // while there are any to describe
	h.mu.Lock()
	left := slices.Collect(h.tasks.All())
	h.mu.Unlock()
	for _, t := range left {
		if t.resumable() { // or else its killer is ending it
			t.Dismiss() // Run's error names it
			t.end(ErrShutdownTimeout, false)
		}
	}
}

// release frees what the hub holds, once the loop has ended.
func (h *Hub) release() {
	h.gauges.switches.Store(h.switches)
	h.writeOff()
	h.unregister()
	h.baton.close()
	if r := h.reactor.Load(); r != nil {
		_ = r.Close() // nothing was written through it, so nothing can be lost
	}
	h.timers.close()
	if h.finished { // Run returned long ago
		for _, err := range h.ledger.close(false) {
			h.logError(err)
		}
	}
	h.finish()
}

// finish lets Run return.
func (h *Hub) finish() {
	if !h.finished {
		h.finished = true
		close(h.stopped)
	}
}

// abandon gives up on the shutdown: nothing runs again. Any goroutine may call it.
func (h *Hub) abandon() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.wave = closedWave
	h.abandoned.Store(true)
}
