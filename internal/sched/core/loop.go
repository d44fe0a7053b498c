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
		if !ended {
			h.replaceLoop()
		}
	}()
	h.baton.JoinLoop()
	h.Take(nil)
	h.observer.Running(nil)
	j := h.Next(false)
	for j.Task != nil || j.Call != nil {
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

// replaceLoop starts a new loop goroutine. It is the last act of one that runtime.Goexit, in
// a callback or a coroutine, has ended.
func (h *Hub) replaceLoop() {
	left := make(chan struct{}) // a baton must never see two loops
	native.Daemon(func() {
		<-left
		h.drive()
	})
	close(left)
}

// Next returns what runs now, waiting for it if need be. It is the whole of the
// hub's order: microtasks, then the rest of this pass over the ready queue, then
// a turn. If shallow, it returns the zero Job rather than do what needs much stack.
func (h *Hub) Next(shallow bool) Job {
	for !h.shutdown.abandoned.Load() {
		if h.microtasks.Due() {
			return Job{Call: h.nextMicrotask()}
		}
		if shallow && h.leftInPass == 0 {
			break
		}
		if h.asked.Load() { // this comes after the microtasks, so that a chain of them counts as one stall
			if shallow {
				break
			}
			h.lastClockRead = h.Elapsed()
			h.observer.Asked()
		}
		switch {
		case h.leftInPass > 0:
			h.leftInPass--
			j := h.ready.Pop()
			if j.Task == nil {
				return j
			}
			if j.Task.resumable() {
				h.switches++
				return j
			}
		case h.microtasks.Throttled:
			h.microtasks.Throttled = false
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
	due := h.world.PollDue()
	switch {
	case h.ready.Len() == 0:
		h.rest()
	case due || h.inbox.pending.Load():
		h.Poll(0)
	}
	h.leftInPass = h.world.Choose(&h.ready)
}

// QuickTurn is turn for a caller that must not block. It starts a pass only if that is
// all that turn would do.
func (h *Hub) QuickTurn() {
	passCanStart := h.leftInPass == 0 && h.ready.Len() > 0
	if !passCanStart {
		return
	}
	needsFullTurn := h.microtasks.Throttled || h.Stopping() || h.inbox.pending.Load() || h.world.Virtual()
	if needsFullTurn || h.world.PollDue() {
		return
	}
	h.leftInPass = h.ready.Len()
}

// Poll waits up to timeout for something to happen, then queues due timers, I/O
// and posts, in that order.
func (h *Hub) Poll(timeout time.Duration) {
	h.Take(nil) // what follows is no act of the greenlet that happens to be polling
	if err := h.sleep(timeout); err != nil {
		h.Stop(err)
	}
	h.lastClockRead = h.Elapsed()
	if lag, fired := h.timers.Fire(h.lastClockRead); fired {
		h.observer.TimersFired(lag)
	}
	h.world.Dispatch(h.lastClockRead)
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
