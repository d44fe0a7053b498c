package server

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/fault"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/syncshim"
)

var errStopped = errors.New("server: shut down")

// A service is the life cycle of a Stream, Datagram or HTTP. Any goroutine may use it.
type service struct {
	stopping syncshim.Event // set once grace is fixed

	mu       native.Mutex // guards the rest, and the loops
	loops    []*loop
	running  int                  // jobs that count towards the limit
	room     wait.Queue[struct{}] // loops that wait for running to fall
	hasGrace bool                 // Shutdown has been called
	grace    time.Duration        // by its first caller
}

// whenStopping hides the event's Set and Clear.
func (s *service) whenStopping() greenlet.Waitable { return struct{ greenlet.Waitable }{&s.stopping} }

// untilStopping runs fn in a scope that Shutdown cancels.
func (s *service) untilStopping(fn func() error) error {
	return core.WithCancel(func(cancel func(error)) error {
		defer s.stopping.OnReady(func() { cancel(fault.KillError(errStopped)) })()
		return fn()
	})
}

// stop has the loops serve their backlogs and end, and returns them.
func (s *service) stop(grace time.Duration) []*loop {
	core.Current().GiveWay() // so that a Serve that was just spawned is among them
	defer s.stopping.Set()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.hasGrace {
		s.hasGrace, s.grace = true, grace
	}
	return slices.Clone(s.loops)
}

// settle is how long a shutdown, which has begun, waits for clients and requests that may be on their way.
func (s *service) settle() time.Duration { return min(settleTime, s.grace/2) }

// loopOf returns the loop that t is a handler of, or nil.
func (s *service) loopOf(t *core.Task) *loop {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.loops {
		for j := range l.jobs.All() {
			if j.task == t || t != nil && j.request.Load() == t {
				return l
			}
		}
	}
	return nil
}

func (s *service) shutdown(grace time.Duration) error {
	if core.Current().InCallback() {
		return fault.ErrCannotBlock
	}
	return s.enforce(s.stop(grace), grace)
}

// enforce gives stopped loops grace to end, kills what is left, and says what that was.
func (s *service) enforce(loops []*loop, grace time.Duration) error {
	// A handler that shuts its server down can wait neither for itself nor for its Serve.
	caller := core.Current()
	own := s.loopOf(caller)
	if own != nil {
		own.excuse(1)
		defer own.excuse(-1)
	}
	awaitEnd := func() error {
		for _, l := range loops {
			ended := func() bool { return l.done || own != nil && !l.accepting && l.size == l.excused }
			if err := l.await("Shutdown", ended); err != nil {
				return err
			}
		}
		return nil
	}
	expired, err := core.Timeout(grace, false, awaitEnd)
	handlers, conns := 0, 0
	if err != nil {
		for _, l := range loops {
			l.cut(fault.KillError(errStopped))
			h, c := l.kill(caller)
			handlers, conns = handlers+h, conns+c
		}
		_ = core.Shield(awaitEnd) // cannot fail behind a shield
	}
	err = explainLosses(s.losses(loops, handlers, conns), grace, expired, err)
	if stuck := s.stuckError(loops...); stuck != nil {
		return errors.Join(err, stuck)
	}
	return err
}

// explainLosses returns the error of a shutdown whose wait, which expired or not, ended with err.
func explainLosses(lost string, grace time.Duration, expired bool, err error) error {
	switch {
	case lost == "" && expired:
		return nil
	case lost == "":
		return err
	case err != nil && !expired:
		return fmt.Errorf("server: cut off %s: %w", lost, err)
	default:
		return fmt.Errorf("server: cut off %s after the grace period of %v: %w", lost, grace, fault.ErrTimeout)
	}
}

// losses says what a shutdown has cut off, or nothing.
func (s *service) losses(loops []*loop, handlers, conns int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	unserved, backlogLost := 0, false
	for _, l := range loops {
		unserved, backlogLost = unserved+l.unserved, backlogLost || l.backlogLost
	}
	var lost []string
	for i, n := range []int{conns, handlers, unserved} {
		if n > 0 {
			lost = append(lost, fmt.Sprint(n, []string{" connections", " handlers", " waiting clients"}[i]))
		}
	}
	if backlogLost {
		lost = append(lost, "the clients in the backlog")
	}
	return strings.Join(lost, " and ")
}

// checkServe rejects what no Serve call can work with.
func checkServe(hasHandler bool, limit int, socket io.Closer) error {
	switch socket.(type) {
	case *net.TCPListener, *net.UnixListener, *net.UDPConn, *net.UnixConn, *net.IPConn:
		return fmt.Errorf("server: a %T would stall the hub; make the socket with package netshim", socket)
	}
	switch {
	case !core.Current().IsGreenlet():
		return errors.New("server: Serve called outside a greenlet; wrap the caller in hub.Run, or use Hub.Do")
	case !hasHandler:
		return errors.New("server: Handler is nil; set it before calling Serve")
	case limit < 0:
		return fmt.Errorf("server: Limit is %d; use a positive number, or 0 for no limit", limit)
	}
	return nil
}

// handlerError says whose handler failed. The end of a stream is no failure.
func handlerError(peer net.Addr, err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // a wrapped EOF is one that the handler minded
		return nil
	}
	return fmt.Errorf("server: handling %v: %w", peer, err)
}
