package sched

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/reactor"
	"github.com/greenhub/greenhub/internal/ring"
)

// inbox is the way into a hub for those who do not hold its baton.
//
// A sender sets pending and then reads asleep; the hub sets asleep and then
// reads pending. One of them sees the other, so no wake-up is lost. Such
// handshakes set their flags with Swap: when QEMU 7 runs arm64 code on amd64, a
// Load can overtake a Store.
type inbox struct {
	jobs    []job // guarded by Hub.mu
	spare   []job // owned by the baton's holder
	pending atomic.Bool
	asleep  atomic.Bool
	bell    chan struct{} // ends a sleep when there is no reactor
}

// enqueue appends j to the ready queue, from any goroutine.
func (h *Hub) enqueue(j job) {
	if h.held() {
		h.push(j)
		return
	}
	h.mu.Lock()
	h.inbox.jobs = append(h.inbox.jobs, j)
	h.mu.Unlock()
	h.nudge()
}

// Post queues a callback, unless the hub is closed.
func (h *Hub) Post(fn func()) error {
	local := h.held()
	h.mu.Lock()
	closed := h.closed()
	if !closed && !local {
		h.inbox.jobs = append(h.inbox.jobs, job{call: fn})
	}
	h.mu.Unlock()
	switch {
	case closed:
		return ErrClosed
	case local:
		h.push(job{call: fn})
	default:
		h.nudge()
	}
	return nil
}

// nudge makes the hub take a fresh look before it sleeps any further.
func (h *Hub) nudge() {
	if h.inbox.pending.Swap(true) || !h.inbox.asleep.Load() {
		return
	}
	if r := h.reactor.Load(); r != nil {
		r.Interrupt()
		return
	}
	select {
	case h.inbox.bell <- struct{}{}:
	default:
	}
}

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
	clear(jobs)
	h.inbox.spare = ring.Shrink(jobs[:0])
}

// sleep fetches I/O events, waiting up to timeout for one or for a nudge.
func (h *Hub) sleep(r *reactor.Reactor, timeout time.Duration) error {
	if timeout != 0 {
		h.gauges.switches.Store(h.switches)
		h.inbox.asleep.Swap(true)
		defer h.awaken()
		if h.inbox.pending.Load() {
			timeout = 0
		} else if b := h.patched; b != nil {
			if !native.Patch.SetAsleep(b.handle, true) {
				timeout = 0
			}
			defer native.Patch.SetAsleep(b.handle, false)
		}
	}
	switch {
	case r != nil && (timeout != 0 || r.Len() > 0):
		return r.Wait(timeout)
	case timeout < 0:
		<-h.inbox.bell
	case timeout > 0:
		timer := time.NewTimer(timeout)
		defer timer.Stop()
		select {
		case <-h.inbox.bell:
		case <-timer.C:
		}
	}
	return nil
}

func (h *Hub) awaken() {
	h.inbox.asleep.Store(false)
	h.probe.stir()
}

// Hold declares that something outside may still wake the hub.
func (h *Hub) Hold() (release func()) {
	h.holds.Add(1)
	return sync.OnceFunc(func() {
		if h.holds.Add(-1) == 0 {
			h.nudge() // it may be deadlocked now
		}
	})
}
