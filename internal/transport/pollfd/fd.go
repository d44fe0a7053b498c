//go:build unix

package pollfd

import (
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/transport/reactor"
)

// Direction is one of a descriptor's two independent halves.
type Direction uint8

// The directions. Accepting counts as reading, and connecting as writing.
const (
	Read Direction = iota
	Write
)

// FD is a non-blocking descriptor. Its methods may be called concurrently,
// from any greenlet or goroutine. It has no finalizer.
type FD struct {
	sysfd int // It stays open while fd is not closed, or calls or holds is positive.
	pacer wait.Pacer

	// mu guards the rest. It is released for every park, read, write and
	// callback, and comes before the core's and the reactors' locks.
	mu            native.Mutex
	sides         [2]side                 // They are indexed by Direction.
	registrations []reactor.Registration  // There is at most one for each reactor.
	first         [1]reactor.Registration // It stores them, until there are more.

	calls int32         // The system calls in flight, which Close waits for.
	holds int32         // The user's callbacks in flight, and Close itself. The last to end closes sysfd.
	idle  native.Signal // It is closed when calls reaches zero, and nil unless Close waits for that.

	hangup *hangupWatch // It is nil until OnHangup.

	// These are indexed by Direction. edge says that an event has come since the latest system call
	// began. It is cleared before the call, never after, so an event that races the call's EAGAIN
	// prevents the park. cutShort says that the turn's holder was given a deadline in the past while
	// the descriptor was not ready, which no later event may overrule.
	edge, cutShort [2]bool

	slowClose bool
	hungUp    bool // The peer will send no more.
	shortcut  shortcut
}

// side is the state of one direction. Callers take turns at it, and only the
// one whose turn it is makes system calls and waits for readiness.
type side struct {
	wait.Gate
	via     *reactor.Reactor // The turn's holder relies on it, while it waits for an edge or a batch.
	request request
}

// New takes ownership of sysfd, which must be non-blocking. No reactor hears of
// it until a caller has to wait.
func New(sysfd int) *FD {
	fd := &FD{sysfd: sysfd}
	fd.registrations = fd.first[:0]
	return fd
}

// SetDeadline sets the time at which calls in direction dir start to fail,
// those already waiting included. The zero time means never.
func (fd *FD) SetDeadline(dir Direction, deadline time.Time) error {
	t := core.Current()
	s := &fd.sides[dir]
	fd.mu.Lock()
	defer fd.mu.Unlock()
	if err := s.SetDeadlineFor(t, dir == Read, deadline); err != nil {
		return err
	}
	overdue := s.via != nil && s.Check(t, nil) != nil
	switch {
	case !overdue:
		fd.cutShort[dir] = false
	case !fd.cutShort[dir] && !fd.edge[dir]:
		// Only now can the kernel say whether data came before the deadline or will come after.
		fd.cutShort[dir] = probe(fd.sysfd, pollEvents[dir]) != nil
	}
	return nil
}

// Pacer returns what decides when fd's Writes switch.
func (fd *FD) Pacer() *wait.Pacer { return &fd.pacer }

func (fd *FD) closed() bool { return fd.sides[Read].Closed() }

// enter begins a call. On success the caller holds mu and dir's turn, and
// gives up both with leave.
func (fd *FD) enter(t *core.Task, dir Direction, reason string) error {
	cancelled := fd.pacer.Begin(t, dir == Write)
	fd.mu.Lock()
	err := fd.sides[dir].Enter(fd.call(t, reason), cancelled)
	if err != nil {
		if !fd.sides[dir].EnterLate(err, fd.held) {
			fd.mu.Unlock()
			return err
		}
		fd.shortcut.drained = false // A read after the deadline must ask the kernel.
	}
	fd.cutShort[dir] = false
	fd.sides[dir].via = nil // A doze leaves it set.
	return nil
}

// held measures the input that the kernel holds. The caller holds mu, and fd is open.
func (fd *FD) held() (amount int, inMessages bool) { return transport.Held(uintptr(fd.sysfd)) }

func (fd *FD) leave(dir Direction) {
	fd.sides[dir].Leave()
	fd.mu.Unlock()
}

func (fd *FD) call(t *core.Task, reason string) *wait.Call {
	return &wait.Call{Task: t, Lock: &fd.mu, Reason: reason, Kind: core.Outside}
}
