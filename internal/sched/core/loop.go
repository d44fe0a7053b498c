package core

import (
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
)

// Job is a greenlet to resume or a callback to call. The zero Job ends the loop.
type Job struct {
	Task *Task
	Call func()
}

// drive is the loop goroutine. It calls the callbacks and lends the baton to greenlets.
func (h *Hub) drive() {
	ended := false
	defer func() {
		if !ended { // runtime.Goexit in a callback or a coroutine has ended this goroutine too
			left := make(chan struct{}) // a baton must never see two loops
			native.Daemon(func() { <-left; h.drive() })
			close(left)
		}
	}()
	h.baton.JoinLoop()
	h.Take(nil)
	h.observer.Running(nil)
	for j := h.Next(false); j.Task != nil || j.Call != nil; {
		if j.Task != nil {
			j = h.baton.Lend(j.Task)
			continue
		}
		h.Take(nil)
		h.invoke(j.Call)
		j = h.Next(false)
	}
	ended = true
	h.Take(nil)
	h.release()
}

// Next returns what runs now, waiting for it if need be. It is the whole of the
// hub's order: microtasks, then the rest of this pass over the ready queue, then
// a turn. If shallow, it returns the zero Job rather than do what needs much stack.
func (h *Hub) Next(shallow bool) Job {
	for !h.shutdown.abandoned.Load() {
		if h.micro.Due() {
			return Job{Call: h.nextMicrotask()}
		}
		if asked := h.asked.Load(); shallow && (asked || h.pass == 0) {
			break
		} else if asked { // not between microtasks: a chain keeps the baton as one
			h.seenAt = h.Elapsed()
			h.observer.Asked()
		}
		switch {
		case h.pass > 0:
			h.pass--
			if j := h.ready.Pop(); j.Task == nil {
				return j
			} else if j.Task.resumable() {
				h.switches++
				return j
			}
		case h.micro.Throttled:
			h.micro.Throttled = false
		case h.Stopping() && h.windDown():
			return Job{}
		default:
			h.turn()
		}
	}
	return Job{}
}

// turn looks outside if it is time to, and starts a pass over the ready queue.
func (h *Hub) turn() {
	h.Collect()
	switch due := h.world.PollDue(); {
	case h.ready.Len() == 0:
		h.rest()
	case due || h.inbox.pending.Load():
		h.Poll(0)
	}
	h.pass = h.world.Choose(&h.ready)
}

// QuickTurn is turn for a caller that must not block, and does nothing unless that is safe.
func (h *Hub) QuickTurn() {
	if h.pass == 0 && h.ready.Len() > 0 && !h.micro.Throttled && !h.Stopping() &&
		!h.inbox.pending.Load() && !h.world.Virtual() && !h.world.PollDue() {
		h.pass = h.ready.Len()
	}
}

// Poll waits up to timeout for something to happen, then queues due timers, I/O
// and posts, in that order.
func (h *Hub) Poll(timeout time.Duration) {
	h.Take(nil) // what follows is no act of the greenlet that happens to be polling
	if err := h.sleep(timeout); err != nil {
		h.Stop(err)
	}
	h.seenAt = h.Elapsed()
	if lag, fired := h.timers.Fire(h.seenAt); fired {
		h.observer.TimersFired(lag)
	}
	h.world.Dispatch(h.seenAt)
	h.Collect()
	h.drainInbox()
}

// Push appends j to the ready queue.
func (h *Hub) Push(j Job) {
	h.Collect()
	h.ready.Push(j)
}

// Collect queues what the baton has woken or started, so that it keeps its place in the order.
func (h *Hub) Collect() { h.baton.Collect() }
