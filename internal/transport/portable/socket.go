package portable

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/transport"
)

// A handle is a connection or a listener of package net.
type handle interface {
	io.Closer
	syscall.Conn
	File() (*os.File, error)
}

// A socket is what streams, datagram sockets and listeners have in common. Package net closes the
// handle of one that becomes unreachable.
type socket struct {
	// mu guards all of a socket's state. Holding it also keeps the calls into package net from
	// switching in a patched build.
	mu    native.Mutex
	gates [2]wait.Gate // by transport.Direction

	handle        handle
	local         net.Addr
	setFetchLimit func(time.Time) error // package net's read deadline

	// A fetch is a goroutine's wait for input: bytes, a message or a client.
	fetcher  interface{ Busy() bool } // the offhub.Reader or offhub.Call that makes them
	limited  bool                     // the fetch has a deadline, so it will give up soon
	recalled bool                     // it is to give up at once, and nobody may lift that deadline

	fetchesEnded uint32
	lateReader   wait.Queue[struct{}] // waits for the next fetch to end
	fetchedBytes func() int           // at most what a stream has taken from the system and not delivered

	pacer wait.Pacer

	keepAlive bool
	linger    time.Duration
	abortive  bool // the linger was set to zero
	slowClose bool // closing may wait for the peer
	callbacks int  // how many raw callbacks are running
}

func (s *socket) LocalAddr() net.Addr { return s.local }

func (s *socket) closed() bool { return s.gates[transport.Read].Closed() }

// ifOpen runs call, which must not wait, under the lock.
func (s *socket) ifOpen(call func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed() {
		return net.ErrClosed
	}
	return bare(call())
}

func (s *socket) SetDeadline(dir transport.Direction, t time.Time) error {
	caller := core.Current()
	return s.ifOpen(func() error {
		return s.gates[dir].SetDeadlineFor(caller, dir == transport.Read, t)
	})
}

// inTurn takes dir's turn, and calls step under the lock after each wake-up until it is done.
func (s *socket) inTurn(dir transport.Direction, reason string, step func() (done bool)) error {
	t := core.Current()
	cancelled := s.pacer.Begin(t, dir == transport.Write)
	s.mu.Lock()
	defer s.mu.Unlock()
	return retractIfClosed(t, s.gates[dir].Await(workCall(t, &s.mu, reason), cancelled, step))
}

// watchInput is inTurn for a caller that reads nothing, and so takes no turn.
func (s *socket) watchInput(reason string, step func() (done bool)) error {
	t := core.Current()
	cancelled := t.BeginIO()
	s.mu.Lock()
	defer s.mu.Unlock()
	return retractIfClosed(t, s.gates[transport.Read].Watch(workCall(t, &s.mu, reason), cancelled, step))
}

// workCall describes t's wait for a goroutine, at a gate that mu guards.
func workCall(t *core.Task, mu *native.Mutex, reason string) *wait.Call {
	return &wait.Call{Task: t, Lock: mu, Reason: reason, Kind: core.Work}
}

// retractIfClosed returns err, the outcome of t's wait at a gate.
func retractIfClosed(t *core.Task, err error) error {
	if err == net.ErrClosed && t.Cancelled() != nil { //nolint:errorlint // a cancellation's cause may wrap it
		wait.Retract(t) // the caller does not hear of it, and a write may yet succeed
	}
	return err
}

// keepNonblocking comes before a system call, since no deadline or Close could end one that
// blocked. The caller holds the lock.
func (s *socket) keepNonblocking() {
	if s.slowClose { // it is set whenever the descriptor is handed out
		s.control(transport.KeepNonblocking)
	}
}

// readNothing is a Read into an empty buffer, which ignores the deadline.
func (s *socket) readNothing() error {
	cancelled := core.Current().BeginIO()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gates[transport.Read].CheckUntimed(cancelled)
}

// shut fails every call, and closes the handle unless postpone, which runs under the lock, takes
// that upon itself.
func (s *socket) shut(postpone func() bool) error {
	slow := false
	err := s.ifOpen(func() error {
		s.gates[transport.Read].Close()
		s.gates[transport.Write].Close()
		if postpone() {
			return nil
		}
		slow = s.slowClose
		if slow {
			return nil
		}
		return s.handle.Close() // waits only for our goroutines to leave package net
	})
	if slow {
		return s.closeOffHub(s.handle.Close)
	}
	return err
}

// closeOffHub runs a close that may wait. The close waits for any raw callback, and the caller may
// be one. So while a callback runs, the caller leaves the waiting to its hub, if it has one.
func (s *socket) closeOffHub(closeSlowly func() error) error {
	s.mu.Lock()
	inRawCallback := s.callbacks > 0
	s.mu.Unlock()
	name := fmt.Sprint("close of ", s.local)
	switch h := core.CurrentHub(); {
	case !inRawCallback:
		return bare(wait.Close(name, closeSlowly))
	case h != nil:
		wait.Finish(h, name, func() error { return wait.Close(name, closeSlowly) })
	default:
		native.Go(func() { _ = closeSlowly() }) // nobody is left to tell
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

// bare strips package net's description from err, since netshim adds its own.
func bare(err error) error {
	if op, ok := err.(*net.OpError); ok { //nolint:errorlint // only the outermost is package net's
		return op.Err
	}
	return err
}
