package portable

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/transport"
	"github.com/greenhub/greenhub/internal/wait"
)

// fetchPatience is how long a fetch outlives its last caller. Ending it at once would starve a loop
// that polls with a tiny timeout.
const fetchPatience = 10 * time.Millisecond

// A handle is a connection or a listener of package net.
type handle interface {
	io.Closer
	syscall.Conn
	File() (*os.File, error)
}

// A socket is what streams, datagram sockets and listeners have in common. Package net closes the
// handle of one that becomes unreachable.
type socket struct {
	monitor
	handle        handle
	local         net.Addr
	setFetchLimit func(time.Time) error // package net's read deadline

	fetching bool // a goroutine is waiting for input
	limited  bool // and will give up soon

	keepAlive bool
	linger    time.Duration
	abortive  bool // the linger was set to zero
	slowClose bool // closing may wait for the peer
	callbacks int  // raw ones that are running
}

func (s *socket) LocalAddr() net.Addr { return s.local }

// fetch makes sure that a goroutine is waiting for input. receive runs there, and what it returns
// then runs under the lock. The caller holds the lock.
func (s *socket) fetch(receive func() (keep func())) {
	if s.limited {
		s.limited = false
		_ = s.setFetchLimit(time.Time{}) // fails only on a closed handle, as receive then will
	}
	if s.fetching {
		return
	}
	s.fetching = true
	native.Go(func() {
		keep := receive()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.fetching = false
		keep()
		s.lines[transport.Read].wakeFirst()
		s.onlookers.wakeAll()
	})
}

// fetchFailure returns err, unless it only says that a fetch gave up.
func fetchFailure(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	}
	return bare(err)
}

// awaitInput is inTurn for a step that may fetch.
func (s *socket) awaitInput(reason string, step func() (done bool)) error {
	return s.relax(s.inTurn(transport.Read, reason, step))
}

// relax lets a fetch end if a call that failed with err was the last to want it.
func (s *socket) relax(err error) error {
	if err == nil {
		return nil
	}
	_ = s.ifOpen(func() error {
		if !s.fetching || s.limited || s.lines[transport.Read].Front() != nil || s.onlookers.Front() != nil {
			return nil
		}
		s.limited = true
		return s.setFetchLimit(time.Now().Add(fetchPatience))
	})
	return err
}

// readNothing is a Read into an empty buffer, which ignores the deadline.
func (s *socket) readNothing() error {
	cancelled := core.Current().BeginIO()
	if err := s.ifOpen(func() error { return nil }); err != nil {
		return err
	}
	return cancelled
}

// shut fails every call, and closes the handle unless postpone, which runs under the lock, takes
// that upon itself.
func (s *socket) shut(postpone func() bool) error {
	slow := false
	err := s.ifOpen(func() error {
		s.closed = true
		s.wakeAll(transport.Read)
		s.wakeAll(transport.Write)
		if postpone() {
			return nil
		}
		if slow = s.slowClose; slow {
			return nil
		}
		return s.handle.Close() // waits only for our goroutines to leave package net
	})
	if slow {
		return s.offHub(s.handle.Close)
	}
	return err
}

// offHub runs a close that may wait, whatever cancels the caller. A hub's callback cannot wait for
// it. Nor can anyone during a raw callback, which the close waits for and which may be the caller.
// The hub then does, if there is one.
func (s *socket) offHub(closeSlowly func() error) error {
	s.mu.Lock()
	held := s.callbacks > 0
	s.mu.Unlock()
	await := func() error {
		_, err := wait.Detach("close", func(context.Context) (struct{}, error) { return struct{}{}, closeSlowly() })
		return err
	}
	switch h := core.CurrentHub(); {
	case h != nil && (held || !core.Current().IsGreenlet()):
		wait.Finish(h, fmt.Sprint("close of ", s.local), await)
	case held:
		native.Go(func() { _ = closeSlowly() }) // nobody is left to tell
	default:
		return bare(core.Shield(await))
	}
	return nil
}

func (s *socket) closeInBackground() {
	native.Go(func() { _ = s.handle.Close() }) // nobody is left to tell
}

func (s *socket) File(name string) (f *os.File, err error) {
	err = s.ifOpen(func() error {
		s.slowClose = true
		f, err = fileOf(s.handle, name)
		return err
	})
	return f, err
}

func unsupported(what string) error {
	return fmt.Errorf("sockets without a poller have no %s: %w", what, errors.ErrUnsupported)
}
