//go:build unix

package pollfd

import (
	"errors"
	"slices"
	"syscall"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/transport/reactor"
	"github.com/greenhub/greenhub/poller"
)

// handler is the FD as reactors see it.
type handler FD

// Ready records events and wakes whoever waits for them. Any reactor's word
// will do, whichever one the caller relies on.
func (h *handler) Ready(r *reactor.Reactor, events poller.Events) {
	fd := (*FD)(h)
	fd.mu.Lock()
	if events&(poller.Hangup|poller.Failed|poller.Urgent) != 0 {
		fd.shortcut.unsafe = true
	}
	wokeReader := events&poller.Readable != 0 && fd.sides[Read].notify()
	if events&poller.Writable != 0 {
		fd.sides[Write].notify()
	}
	if events&(poller.Hangup|poller.Failed) != 0 {
		fd.hungUp = fd.hungUp || events&poller.Hangup != 0
		fd.sides[Read].WakeOnlookers()
	}
	if wokeReader {
		fd.readAhead(r)
	}
	var onHangup func()
	if fd.hungUp {
		onHangup = fd.hangup.take()
	}
	fd.mu.Unlock()
	if onHangup != nil {
		onHangup()
	}
}

func (s *side) notify() (woke bool) {
	s.edge = true
	return s.Claim()
}

// awaitEdge parks the holder of dir's turn until its system call is worth
// making again.
func (fd *FD) awaitEdge(t *core.Task, dir Direction, reason string) error {
	s := &fd.sides[dir]
	want := poller.Readable
	if dir == Write {
		want = poller.Writable
	}
	err := s.Check(t, nil)
	for err == nil && !s.edge {
		if s.via, err = fd.watch(t, want); err != nil {
			return err
		}
		cancelled := s.Park(fd.call(t, reason))
		if s.via = nil; s.request.done || s.edge && cancelled == nil && !s.Closed() {
			return nil // a busy hub must not turn an event that came in time into a timeout
		}
		err = s.Check(t, cancelled)
	}
	return err
}

// watch asks t's own reactor to report want, and returns that reactor. A new
// registration reports what already holds, so it cannot come too late.
func (fd *FD) watch(t *core.Task, want poller.Events) (*reactor.Reactor, error) {
	own, err := t.Reactor()
	if err != nil {
		return nil, bare(err)
	}
	i := fd.registeredWith(own)
	if i < 0 {
		if err := fd.register(own); err != nil {
			return nil, bare(err)
		}
		i = len(fd.registrations) - 1
	}
	if err := fd.registrations[i].Arm(want); err != nil {
		return nil, bare(err)
	}
	return fd.registrations[i].Reactor(), nil
}

// registeredWith returns the index of the registration with own, or -1. A nil
// reactor stands for the shared one.
func (fd *FD) registeredWith(own *reactor.Reactor) int {
	for i := range fd.registrations {
		if r := fd.registrations[i].Reactor(); r == own || own == nil && r.Shared() && !r.Closed() {
			return i
		}
	}
	return -1
}

// register appends a registration with own. It drops those that nobody relies
// on, or a descriptor that has moved would go on waking its former hubs.
func (fd *FD) register(own *reactor.Reactor) error {
	fd.registrations = slices.DeleteFunc(fd.registrations, func(g reactor.Registration) bool {
		if r := g.Reactor(); fd.reliesOn(r) && !r.Closed() {
			return false
		}
		g.Unregister()
		return true
	})
	add := reactor.RegisterShared
	if own != nil {
		add = own.Register
	}
	g, err := add(fd.sysfd, (*handler)(fd))
	if err == nil {
		fd.registrations = append(fd.registrations, g)
	}
	return err
}

// reliesOn takes it that those who wait for a hang-up may need any reactor.
func (fd *FD) reliesOn(r *reactor.Reactor) bool {
	return fd.sides[Read].via == r || fd.sides[Write].via == r || fd.sides[Read].Watched() || fd.hangup.watching()
}

// bare strips the name of the system call from err, if it has one.
func bare(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
