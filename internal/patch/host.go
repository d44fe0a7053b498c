package patch

import (
	"unsafe"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/cancel"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/internal/transport/reactor"
	"github.com/greenhub/greenhub/poller"
)

// host is a Baton as the runtime sees it. Only the baton's holder calls its methods, except for Go.
type host Baton

// Started follows a go statement.
func (h *host) Started() { (*Baton)(h).Collect() }

// Waits begins a native wait, and returns who gets the baton. The caller may hold
// the runtime's locks, so it must not block.
func (h *host) Waits() native.Handle {
	h.hub.Running().BeginNativeWait()
	return (*Baton)(h).successor()
}

// WaitsForLock precedes a greenlet's park at one of Go's locks.
func (h *host) WaitsForLock() { h.hub.Observer().WaitsForLock() }

// Ends is Waits for a greenlet whose goroutine has finished.
func (h *host) Ends() native.Handle {
	t := h.hub.Running()
	h.hub.Take(nil)
	t.EndAdopted()
	return (*Baton)(h).successor()
}

// Go runs job as a greenlet, or on a plain goroutine if the hub has ended.
func (h *host) Go(job interface{ Run() }) {
	native.Go(func() {
		(*Baton)(h).Join()
		job.Run()
	})
}

// Hold declares that something outside may still wake the hub.
func (h *host) Hold() (release func()) { return h.hub.Hold() }

// Watch has the hub's poller report the events of fd, or returns nil if it cannot.
// An unusual event is one after which a short read no longer means an empty socket.
func (h *host) Watch(fd int, ready func(read, write, unusual bool)) (stop func()) {
	if world.Backend(h.hub.Running()) == poller.None {
		return nil
	}
	r, err := world.Of(h.hub).Reactor()
	if err != nil || r.Backend() != poller.Epoll {
		return nil
	}
	registration, err := r.Register(fd, watcher(ready))
	if err != nil {
		return nil
	}
	return registration.Unregister
}

type watcher func(read, write, unusual bool)

func (w watcher) Ready(_ *reactor.Reactor, events poller.Events) {
	w(events&poller.Readable != 0, events&poller.Writable != 0, events&(poller.Hangup|poller.Failed|poller.Urgent) != 0)
}

// ResumeIterator gives the caller the cancel scopes that an iter.Pull body held when
// it last yielded, and returns the one that they rest on.
func (h *host) ResumeIterator(held unsafe.Pointer) (base unsafe.Pointer) {
	return unsafe.Pointer(h.hub.Running().Scopes().Attach((*cancel.Stack)(held)))
}

// SuspendIterator takes them away again.
func (h *host) SuspendIterator(base unsafe.Pointer) (held unsafe.Pointer) {
	return unsafe.Pointer(h.hub.Running().Scopes().Detach((*cancel.Scope)(base)))
}
