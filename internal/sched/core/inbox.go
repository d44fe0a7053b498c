package core

import (
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/fault"
)

// inbox is the way into a hub for those who do not hold its baton.
//
// A sender sets pending and then reads asleep; the hub sets asleep and then reads
// pending. One of them sees the other, so no wake-up is lost. Both use Swap, since
// under QEMU a Load can overtake a Store.
type inbox struct {
	jobs    []Job // guarded by Hub.mu
	spare   []Job // an empty buffer to swap with jobs; owned by the baton's holder
	taken   int   // how many jobs have come this way; owned by the baton's holder
	pending atomic.Bool
	asleep  atomic.Bool
}

// enqueue appends j to the ready queue, from any goroutine.
func (h *Hub) enqueue(j Job) {
	if h.Held() {
		// This repeats Push, to save a call in every wake-up.
		h.Collect()
		h.ready.Push(j)
		return
	}
	h.mu.Lock()
	h.inbox.jobs = append(h.inbox.jobs, j)
	h.mu.Unlock()
	h.Nudge()
}

// Enqueue queues a callback of the library's own from any goroutine, even once the hub is closed.
func (h *Hub) Enqueue(fn func()) { h.enqueue(Job{Call: fn}) }

// Post queues a callback from any goroutine, unless the hub is closed.
func (h *Hub) Post(fn func()) error {
	local := h.Held()
	h.mu.Lock()
	closed := h.shutdown.waves.closed()
	if !closed && !local {
		h.inbox.jobs = append(h.inbox.jobs, Job{Call: fn})
	}
	h.mu.Unlock()
	switch {
	case closed:
		return fault.ErrClosed
	case local:
		h.Push(Job{Call: fn})
	default:
		h.Nudge()
	}
	return nil
}

// Nudge, from any goroutine, makes the hub take a fresh look before it sleeps any further.
func (h *Hub) Nudge() {
	alreadyNudged := h.inbox.pending.Swap(true)
	if !alreadyNudged && h.Asleep() {
		h.world.Interrupt()
	}
}

// drainInbox moves the jobs of the inbox to the ready queue.
func (h *Hub) drainInbox() {
	if !h.inbox.pending.Load() {
		return
	}
	h.inbox.pending.Store(false)
	h.mu.Lock()
	jobs := h.inbox.jobs
	h.inbox.jobs = h.inbox.spare
	h.mu.Unlock()
	for _, j := range jobs {
		h.ready.Push(j)
	}
	h.inbox.taken += len(jobs)
	clear(jobs)
	h.inbox.spare = ring.Shrink(jobs[:0])
}

// sleep is World.Wait, cut short by a nudge.
func (h *Hub) sleep(timeout time.Duration) error {
	if timeout == 0 {
		return h.world.Wait(0)
	}
	h.observer.Sleeping()
	h.inbox.asleep.Swap(true)
	if h.inbox.pending.Load() || !h.baton.SetAsleep(true) {
		timeout = 0
	}
	err := h.world.Wait(timeout)
	h.baton.SetAsleep(false)
	h.inbox.asleep.Store(false)
	h.observer.Woke()
	return err
}
