// Package reactor routes a poller's events to the owners of the descriptors.
package reactor

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/poller"
)

// ErrClosed is returned for a reactor whose hub has ended.
var ErrClosed = errors.New("greenhub: the poller is closed")

// eventsPerWait bounds the I/O that one turn of a loop takes in.
const eventsPerWait = 256

// Handler receives the events of one descriptor.
type Handler interface {
	// Ready is called on the goroutine that polls, with no lock held, and must
	// not block. One call may come after Unregister.
	Ready(r *Reactor, events poller.Events)
}

// Reactor is a poller and its table of handlers. One goroutine at a time calls
// Wait, Dispatch and Close; any may call the rest.
type Reactor struct {
	poller *poller.Poller
	shared *sharedLoop // It is nil for a hub's reactor.
	batch  *Batch      // It is nil until EnableBatch.
	count  atomic.Int32
	closed atomic.Bool // It changes under mu.

	mu    native.Mutex
	table table

	events   []poller.Event // from the last Wait
	handlers []Handler      // scratch for Dispatch
}

// Open returns a reactor on a new poller.
func Open(backend poller.Backend) (*Reactor, error) {
	if backend == poller.None {
		backend = poller.Default // A pipe, or a socket made elsewhere, needs a poller after all.
	}
	p, err := poller.New(backend)
	if err != nil {
		return nil, err
	}
	return &Reactor{poller: p, events: make([]poller.Event, 0, eventsPerWait)}, nil
}

// Backend returns the poller's back end.
func (r *Reactor) Backend() poller.Backend { return r.poller.Backend() }

// Closed reports whether Close has been called.
func (r *Reactor) Closed() bool { return r.closed.Load() }

// Shared reports whether r serves plain goroutines rather than a hub.
func (r *Reactor) Shared() bool { return r.shared != nil }

// Len returns the number of registered descriptors.
func (r *Reactor) Len() int { return int(r.count.Load()) }

// Registration is a descriptor's place in a reactor.
type Registration struct {
	reactor *Reactor
	token   poller.Token
}

// Register sends the events of fd to h, starting with conditions that hold now.
func (r *Reactor) Register(fd int, h Handler) (g Registration, err error) {
	r.mu.Lock()
	token := r.table.newToken(fd)
	err = ErrClosed
	if !r.Closed() {
		err = r.poller.Add(fd, token)
	}
	if err == nil {
		r.table.set(token, h)
		r.count.Store(int32(r.table.len))
		g = Registration{reactor: r, token: token}
	}
	r.mu.Unlock()
	return g, err
}

// Reactor returns the reactor that g belongs to; nil for the zero value.
func (g Registration) Reactor() *Reactor { return g.reactor }

// Arm must precede every park. See [poller.Poller.Arm].
func (g Registration) Arm(want poller.Events) error {
	r := g.reactor
	if r.Backend() != poller.Poll {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.Closed() {
		return ErrClosed
	}
	return r.poller.Arm(descriptor(g.token), want)
}

// Unregister must precede closing the descriptor. It does nothing the second
// time, or once the reactor is closed.
func (g Registration) Unregister() {
	removed := g.remove()
	if removed && g.reactor.Shared() {
		g.reactor.shared.release()
	}
}

func (g Registration) remove() bool {
	r := g.reactor
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.table.delete(g.token) {
		return false
	}
	// This fails only if the descriptor was closed behind our back. Whatever
	// the kernel still reports for it finds no handler.
	_ = r.poller.Remove(descriptor(g.token))
	r.count.Store(int32(r.table.len))
	return true
}

// Wait fetches events for Dispatch. See [poller.Poller.Wait].
func (r *Reactor) Wait(timeout time.Duration) error {
	n, err := r.poller.Wait(r.events[:eventsPerWait], timeout)
	r.events = r.events[:n]
	return err
}

// Dispatch hands the events of the last Wait to their handlers.
func (r *Reactor) Dispatch() {
	if len(r.events) == 0 {
		return
	}
	// Handlers take their own locks and register under them, so they are
	// looked up first and called after.
	handlers := r.handlers[:0]
	r.mu.Lock()
	for _, event := range r.events {
		handlers = append(handlers, r.table.get(event.Token))
	}
	r.mu.Unlock()
	for i, h := range handlers {
		if h != nil {
			h.Ready(r, r.events[i].Events)
		}
	}
	clear(handlers)
	r.events = r.events[:0]
	r.handlers = handlers
}

// Interrupt ends the Wait under way, or else the next one.
func (r *Reactor) Interrupt() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.Closed() {
		_ = r.poller.Interrupt() // This fails only on a broken poller, which Wait reports.
	}
}

// Close releases the poller. Registered descriptors stay open.
func (r *Reactor) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed.Store(true)
	r.table = table{}
	return r.poller.Close()
}
