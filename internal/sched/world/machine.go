// Package world is the time and surroundings of a hub that is not simulated: the
// machine's own, or the machine's with a virtual clock.
package world

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/base/ring"
	"github.com/greenhub/greenhub/internal/sched/cancel"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/transport/reactor"
	"github.com/greenhub/greenhub/poller"
)

// pollInterval is how long the ready queue may run between polls.
const pollInterval = time.Millisecond

// Config is what both worlds need. Package hub documents it.
type Config struct {
	Backend      poller.Backend
	OffloadLimit int
	Network      any  // a transport for netshim; nil for the machine's
	HandsOff     bool // a switch wakes a goroutine, and so perhaps a thread
}

// Machine is real time, and a poller.
type Machine struct {
	hub      *core.Hub
	config   Config
	reactor  atomic.Pointer[reactor.Reactor] // nil until needed, or once broken
	wakeUp   chan struct{}                   // ends a sleep when there is no reactor
	batches  bool                            // the reactor groups the system calls of a pass
	polledAt time.Duration
	offloads offloadSlots
}

// NewMachine returns the real world, for h.
func NewMachine(h *core.Hub, config Config) (*Machine, error) {
	m := &Machine{batches: config.HandsOff && runtime.GOMAXPROCS(0) > 1}
	return m, m.open(h, config, len(poller.Backends()) > 0) // the poller has the finest timers
}

// open makes the poller now if one was chosen, or is wanted.
func (m *Machine) open(h *core.Hub, config Config, wanted bool) (err error) {
	m.hub = h
	m.config = config
	m.wakeUp = make(chan struct{}, 1)
	m.offloads.limit = config.OffloadLimit
	chosen := config.Backend != poller.Default
	if config.Backend != poller.None && (wanted || chosen) {
		_, err = m.Reactor()
	}
	return err
}

// Of returns the machine under the world of h, which may be virtual.
func Of(h *core.Hub) *Machine {
	if m, ok := h.World().(*Machine); ok { // each socket call asks, and this is the cheaper test
		return m
	}
	return h.World().(interface{ Base() *Machine }).Base()
}

// Base returns m, even from a world that embeds it.
func (m *Machine) Base() *Machine { return m }

// Backend returns the back end that t's hub was given. Plain goroutines get the default.
func Backend(t *core.Task) poller.Backend {
	if h := t.Hub(); h != nil {
		return Of(h).config.Backend
	}
	return poller.Default
}

// Reactor returns the reactor of t's hub, or nil for a plain goroutine.
func Reactor(t *core.Task) (*reactor.Reactor, error) {
	if h := t.Hub(); h != nil {
		return Of(h).Reactor()
	}
	return nil, nil
}

// Network returns the transport for the new sockets of t's hub, or nil for the machine's.
func Network(t *core.Task) any {
	if h := t.Hub(); h != nil {
		return Of(h).config.Network
	}
	return nil
}

// Descriptors counts, for any goroutine, those registered with the poller.
func (m *Machine) Descriptors() int {
	if r := m.reactor.Load(); r != nil {
		return r.Len()
	}
	return 0
}

func (m *Machine) Now() time.Time                  { return time.Now() }
func (m *Machine) Since(t time.Time) time.Duration { return time.Since(t) }
func (m *Machine) Virtual() bool                   { return false }
func (m *Machine) Idle(d time.Duration)            { m.hub.Poll(d) }

func (m *Machine) Choose(ready *ring.Queue[core.Job]) int { return ready.Len() }

func (m *Machine) Watch(s *cancel.Watched) (stop func()) {
	return native.AfterContext(s.Context(), s.Check)
}

// Reactor returns where the hub's greenlets register descriptors, and opens it if need be.
func (m *Machine) Reactor() (*reactor.Reactor, error) {
	if r := m.reactor.Load(); r != nil {
		return r, nil
	}
	r, err := reactor.Open(m.config.Backend)
	if err == nil && m.batches {
		r.EnableBatch()
	}
	m.reactor.Store(r)
	return r, err
}

// PollDue sends the batch of the pass that has ended. It does not read the clock,
// which costs as much as a switch, unless a poll could find something.
func (m *Machine) PollDue() bool {
	h := m.hub
	if r := m.reactor.Load(); r != nil && m.batches {
		r.EndPass()
	}
	mayFindSomething := h.Timers().InUse() || m.Descriptors() > 0
	return mayFindSomething && h.Ready() > 0 && h.Elapsed()-m.polledAt >= pollInterval
}

func (m *Machine) Wait(timeout time.Duration) error {
	switch r := m.reactor.Load(); {
	case r != nil && (timeout != 0 || r.Len() > 0):
		if err := r.Wait(timeout); err != nil {
			_ = m.reactor.Swap(nil).Close() // the hub's kills wake every waiter, and m.wakeUp serves the shutdown
			return fmt.Errorf("hub: the poller failed; did something close a descriptor it does not own? %w", err)
		}
	case timeout < 0:
		<-m.wakeUp
	case timeout > 0:
		timer := time.NewTimer(timeout)
		defer timer.Stop()
		select {
		case <-m.wakeUp:
		case <-timer.C:
		}
	}
	return nil
}

func (m *Machine) Interrupt() {
	if r := m.reactor.Load(); r != nil {
		r.Interrupt()
		return
	}
	select {
	case m.wakeUp <- struct{}{}:
	default:
	}
}

func (m *Machine) Dispatch(now time.Duration) {
	m.polledAt = now
	if r := m.reactor.Load(); r != nil {
		r.Dispatch()
	}
}

func (m *Machine) Close() {
	if r := m.reactor.Load(); r != nil {
		_ = r.Close() // nothing was written through it, so nothing can be lost
	}
}
