package sched

import (
	"fmt"
	"time"

	"github.com/greenhub/greenhub/internal/native"
)

const (
	// pollInterval is how long the ready queue may run between polls.
	pollInterval = time.Millisecond
	// passesPerPoll stands in for pollInterval on a clock that stands still.
	passesPerPoll = 64
)

// job is a greenlet to resume or a callback to call. The zero job ends the loop.
type job struct {
	task *Task
	call func()
}

// drive is the loop goroutine. It calls the callbacks and lends the baton to
// greenlets.
func (h *Hub) drive() {
	ended := false
	defer func() {
		// runtime.Goexit in a callback or a coroutine ends this goroutine too.
		if !ended {
			left := make(chan struct{}) // in a patched build, the two must not share the loop's mark
			native.Go(func() { <-left; h.drive() })
			close(left)
		}
	}()
	if h.patched != nil {
		native.Patch.BecomeLoop(h.patched.handle)
	}
	h.labels.apply()
	h.take(&h.callbacks)
	for j := h.next(); j.task != nil || j.call != nil; {
		if j.task != nil {
			j = h.baton.lend(j.task)
			continue
		}
		h.take(&h.callbacks)
		h.invoke(j.call)
		j = h.next()
	}
	ended = true
	h.release()
}

// next returns what runs now, waiting for it if need be. It is the whole of the
// hub's order: microtasks, then the rest of this pass over the ready queue,
// then a turn.
func (h *Hub) next() job {
	for !h.abandoned.Load() {
		if h.micro.due() {
			return job{call: h.nextMicrotask()}
		}
		if h.probe.raised.Load() { // not between microtasks: a chain keeps the baton as one
			h.answerProbe()
		}
		if h.pass > 0 {
			if h.config.Director != nil {
				h.direct()
			}
			h.pass--
			if j := h.ready.Pop(); j.task == nil {
				return j
			} else if j.task.resumable() {
				h.switches++
				return j
			}
			continue
		}
		if h.micro.resume() {
			continue
		}
		if h.closing.Load() && h.windDown() {
			break
		}
		h.turn()
	}
	return job{}
}

// nextGreenlet is the short way through next. It returns nil unless a greenlet
// is ready to resume and nothing else is due.
func (h *Hub) nextGreenlet() *Task {
	if h.ready.Len() == 0 || h.micro.queue.Len() > 0 || h.micro.throttled || h.closing.Load() || h.probe.raised.Load() {
		return nil
	}
	if h.pass == 0 {
		if h.config.Clock != nil || h.pollDue() {
			return nil
		}
		h.pass = h.ready.Len()
	}
	t := h.ready.At(0).task
	if t == nil || !t.resumable() {
		return nil
	}
	h.ready.Pop()
	h.pass--
	h.switches++
	h.micro.spent = 0
	return t
}

// turn looks outside if it is time to, and starts a pass over the ready queue.
func (h *Hub) turn() {
	h.collect()
	h.checkWatched()
	switch {
	case h.ready.Len() == 0:
		h.rest()
	case h.pollDue():
		h.poll(0)
	}
	h.pass = h.ready.Len()
}

func (h *Hub) pollDue() bool {
	if h.config.Clock != nil {
		if h.passes++; h.passes >= passesPerPoll {
			return true
		}
	}
	return h.inbox.pending.Load() || h.watching() && h.elapsed()-h.polledAt >= pollInterval
}

// watching reports whether a poll could find anything. If not, the clock, which
// costs as much as a switch, need not be read.
func (h *Hub) watching() bool {
	r := h.reactor.Load()
	return h.timers.inUse.Load() || r != nil && r.Len() > 0
}

// poll waits up to timeout for something to happen, then queues due timers,
// I/O and posts, in that order.
func (h *Hub) poll(timeout time.Duration) {
	h.running = &h.callbacks // what follows is no act of the greenlet that happens to be polling
	r := h.reactor.Load()
	if err := h.sleep(r, timeout); err != nil {
		// Stop's kills wake every waiter, and the bell serves the shutdown.
		_ = h.reactor.Swap(nil).Close()
		h.Stop(fmt.Errorf("hub: the poller failed; did something close a descriptor it does not own? %w", err))
		r = nil
	}
	h.polledAt, h.passes = h.elapsed(), 0
	h.seenAt = h.polledAt
	if lag, fired := h.timers.fire(h.polledAt); fired {
		h.gauges.loopLag.record(lag)
	}
	if r != nil {
		r.Dispatch()
	}
	h.collect()
	h.drainInbox()
}

// push appends j to the ready queue. The caller holds the baton.
func (h *Hub) push(j job) {
	h.collect()
	h.ready.Push(j)
}

// collect queues the greenlets that a patched runtime has woken or started, so
// that they keep their place in the order.
func (h *Hub) collect() {
	if h.patched != nil {
		h.patched.collect()
	}
}
