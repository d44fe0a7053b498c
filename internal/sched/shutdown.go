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

// supervise is the rest of Run. It stays off the baton, so that the grace
// period holds even if a greenlet never lets go.
func (h *Hub) supervise(m *monitor) error {
	defer m.close()
	m.watch(h.stopping, nil)
	grace := time.NewTimer(h.config.Grace)
	defer grace.Stop()
	if m.watch(h.stopped, grace.C); !h.hasStopped() {
		h.abandoned.Store(true)
		h.nudge()
		h.awaitStop(releaseWait)
	}

	h.mu.Lock()
	err, posted := cmp.Or(h.failure, h.main.Err(), h.late), len(h.inbox.jobs) > 0
	h.mu.Unlock()
	if stragglers := h.stragglers(); stragglers != "" {
		return errors.Join(err, fmt.Errorf("%w; they must return once a call fails with ErrKilled:%s", ErrShutdownTimeout, stragglers))
	}
	if !h.hasStopped() || h.abandoned.Load() && (posted || h.ready.Len() > 0 || h.micro.queue.Len() > 0) {
		return errors.Join(err, fmt.Errorf("%w: callbacks or microtasks were still running or queued", ErrShutdownTimeout))
	}
	return err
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
		h.killAll()
	}
}

func (h *Hub) killAll() {
	h.mu.Lock()
	victims := slices.Collect(h.tasks.All())
	for _, t := range victims {
		t.doomed = true
	}
	h.doomed = len(victims)
	h.mu.Unlock()
	for _, t := range victims {
		t.Kill(nil)
	}
}

// windDown advances a shutdown, and reports whether nothing is left to run.
func (h *Hub) windDown() bool {
	h.mu.Lock()
	empty, doomed, posted := h.tasks.Front() == nil, h.doomed, len(h.inbox.jobs) > 0
	h.mu.Unlock()
	if posted {
		h.nudge() // the sender may not have yet
	}
	if !empty && doomed == 0 {
		// What is left was spawned by shielded clean-up that has since ended.
		h.killAll()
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
			t.end(ErrShutdownTimeout)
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
	h.finish()
}

// finish lets Run return.
func (h *Hub) finish() {
	if !h.finished {
		h.finished = true
		close(h.stopped)
	}
}
