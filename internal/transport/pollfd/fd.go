//go:build unix

package pollfd

import (
	"net"
	"os"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/native"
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
	sysfd int // stays open while !closed, calls > 0 or holds > 0

	// mu guards the rest. It is released for every park, read, write and
	// callback, and comes before the scheduler's and the reactors' locks.
	mu            native.Mutex
	sides         [2]side
	hangupWaiters waitList
	registrations []reactor.Registration // at most one for each reactor

	calls int32         // system calls in flight, which Close waits out
	holds int32         // user callbacks in flight, and Close itself; the last one closes sysfd
	idle  *native.Mutex // locked while Close waits for calls to reach zero

	closed    bool
	slowClose bool
	hungUp    bool // the peer will send no more
	shortcut  shortcut
}

// side is the state of one direction. Callers take turns at it, and only the
// one whose turn it is makes system calls and waits for readiness.
type side struct {
	deadline time.Time // no parked caller's timer is set for later than this
	queue    waitList  // callers waiting for the turn; empty unless taken
	taken    bool

	// edge says that an event has come since the latest system call began. It
	// is cleared before the call, never after, so an event that races the
	// call's EAGAIN prevents the park.
	edge   bool
	holder sleeper // the turn's holder, while it waits for an edge
}

// New takes ownership of sysfd, which must be non-blocking. No reactor hears of
// it until a caller has to wait.
func New(sysfd int) *FD { return &FD{sysfd: sysfd} }

// SetDeadline sets the time at which calls in direction dir start to fail,
// those already waiting included. The zero time means never.
func (fd *FD) SetDeadline(dir Direction, deadline time.Time) error {
	fd.mu.Lock()
	defer fd.mu.Unlock()
	if fd.closed {
		return net.ErrClosed
	}
	s := &fd.sides[dir]
	sooner := !deadline.IsZero() && (s.deadline.IsZero() || deadline.Before(s.deadline))
	s.deadline = deadline
	// A postponement wakes nobody: callers look again when their old timer fires.
	if sooner {
		fd.wakeAll(dir)
	}
	return nil
}

// wakeAll makes every caller parked in direction dir look again.
func (fd *FD) wakeAll(dir Direction) {
	fd.sides[dir].holder.wake()
	fd.sides[dir].queue.wakeAll()
	if dir == Read {
		fd.hangupWaiters.wakeAll()
	}
}

// check returns the reason, if any, why t's call must fail now. cancelled is
// what the scheduler last told it.
func (fd *FD) check(t *core.Task, dir Direction, cancelled error) error {
	if fd.closed {
		return net.ErrClosed
	}
	if cancelled != nil {
		return cancelled
	}
	if deadline := &fd.sides[dir].deadline; !deadline.IsZero() && !t.Now().Before(*deadline) {
		return os.ErrDeadlineExceeded
	}
	return nil
}
