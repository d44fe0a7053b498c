//go:build unix

package pollfd

import (
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/world"
	"github.com/greenhub/greenhub/internal/transport/reactor"
	"github.com/greenhub/greenhub/poller"
)

// handler is the FD as reactors see it.
type handler FD

// Ready records events and wakes whoever waits for them. An event from any reactor
// counts, whichever one the caller relies on.
func (h *handler) Ready(r *reactor.Reactor, events poller.Events) {
	fd := (*FD)(h)
	fd.mu.Lock()
	if events&(poller.Hangup|poller.Failed|poller.Urgent) != 0 {
		fd.shortcut.unsafe = true
	}
	wokeReader := events&poller.Readable != 0 && fd.notify(Read)
	if events&poller.Writable != 0 {
		fd.notify(Write)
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

func (fd *FD) notify(dir Direction) (woke bool) {
	fd.edge[dir] = true
	return fd.sides[dir].Claim()
}

// errNotReady, which no caller sees, says that a call must wait and try again.
var errNotReady = errors.New("not ready")

// notReady returns the error for a system call that has returned EAGAIN: errNotReady if it may wait.
func (fd *FD) notReady(t *core.Task, dir Direction, cancelled error) error {
	s := &fd.sides[dir]
	err := s.Check(t, cancelled)
	if err == os.ErrDeadlineExceeded { //nolint:errorlint // a cancellation's cause may wrap it
		s.FoundEmpty()
	}
	if err != nil {
		return err
	}
	return errNotReady
}

// awaitEdge parks the holder of dir's turn, whose system call has returned EAGAIN,
// until that may be worth making again.
//
// Read and WaitReady spell it out: idle connections wait there, and with one more
// frame they would outgrow a 2 KiB stack.
func (fd *FD) awaitEdge(t *core.Task, dir Direction, reason string) error {
	if err := fd.notReady(t, dir, nil); err != errNotReady { //nolint:errorlint // it is never wrapped
		return err
	}
	if must, err := fd.mustPark(t, dir); !must {
		return err
	}
	w, deadline := fd.beginPark(t, dir)
	return fd.endPark(t, dir, w.Park(reason, core.Outside, deadline))
}

// mustPark reports whether an edge has yet to come, and if so arranges to hear of it. A Read that
// is to doze instead gets core.ErrDozing.
func (fd *FD) mustPark(t *core.Task, dir Direction) (must bool, err error) {
	if fd.edge[dir] {
		return false, nil
	}
	want := poller.Readable
	if dir == Write {
		want = poller.Writable
	}
	fd.sides[dir].via, err = fd.watch(t, want)
	if err == nil && fd.mayDoze(t, dir) {
		return false, core.ErrDozing
	}
	return err == nil, err
}

// beginPark releases mu for a park, and endPark takes it back.
func (fd *FD) beginPark(t *core.Task, dir Direction) (w core.Waiter, deadline time.Time) {
	w, deadline = fd.sides[dir].Prepare(t)
	fd.mu.Unlock()
	return w, deadline
}

func (fd *FD) endPark(t *core.Task, dir Direction, cancelled error) error {
	if cancelled == os.ErrDeadlineExceeded { //nolint:errorlint // a cancellation's cause may wrap it
		cancelled = nil // The deadline may have moved.
	}
	fd.mu.Lock()
	s := &fd.sides[dir]
	s.via = nil
	s.request.n = 0
	if s.request.done {
		return nil
	}
	cameInTime := fd.edge[dir] && !fd.cutShort[dir]
	if cameInTime && cancelled == nil && !s.Closed() {
		return nil // A busy hub must not turn an event that came in time into a timeout.
	}
	err := s.Check(t, cancelled)
	if err != nil && s.MayReadLate(err, fd.held) {
		return nil
	}
	return err
}

// watch asks t's own reactor to report want, and returns that reactor. A new
// registration reports what already holds, so it cannot come too late.
func (fd *FD) watch(t *core.Task, want poller.Events) (*reactor.Reactor, error) {
	own, err := world.Reactor(t)
	if err == nil && fd.registeredWith(own) < 0 {
		fd.dropRegistrations()
		if own != nil {
			err = fd.keep(own.Register(fd.sysfd, (*handler)(fd)))
		} else {
			err = fd.keep(reactor.RegisterShared(fd.sysfd, (*handler)(fd)))
		}
	}
	if err != nil {
		return nil, bare(err)
	}
	return fd.arm(own, want)
}

// keep and arm are kept apart from watch, whose frame must leave a 2 KiB stack room to register.
//
//go:noinline
func (fd *FD) keep(g reactor.Registration, err error) error {
	if err == nil {
		fd.registrations = append(fd.registrations, g)
	}
	return err
}

func (fd *FD) arm(own *reactor.Reactor, want poller.Events) (*reactor.Reactor, error) {
	g := fd.registrations[fd.registeredWith(own)]
	if err := g.Arm(want); err != nil {
		return nil, bare(err)
	}
	return g.Reactor(), nil
}

// registeredWith returns the index of the registration with own, or -1. A nil
// reactor stands for the shared one.
func (fd *FD) registeredWith(own *reactor.Reactor) int {
	for i := range fd.registrations {
		r := fd.registrations[i].Reactor()
		sharedWillDo := own == nil && r.Shared() && !r.Closed()
		if r == own || sharedWillDo {
			return i
		}
	}
	return -1
}

// dropRegistrations ends the registrations that nobody relies on, or a descriptor that has
// moved would go on waking its former hubs.
func (fd *FD) dropRegistrations() {
	fd.registrations = slices.DeleteFunc(fd.registrations, func(g reactor.Registration) bool {
		if r := g.Reactor(); fd.reliesOn(r) && !r.Closed() {
			return false
		}
		g.Unregister()
		return true
	})
}

// reliesOn reports whether a waiting caller needs r. Those who wait for a hang-up may need any reactor.
func (fd *FD) reliesOn(r *reactor.Reactor) bool {
	awaitsEdge := fd.sides[Read].via == r || fd.sides[Write].via == r
	awaitsHangup := fd.sides[Read].Watched() || fd.hangup.watching()
	return awaitsEdge || awaitsHangup
}

// bare strips the name of the system call from err, if it has one.
func bare(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
