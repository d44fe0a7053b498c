package server

import (
	"errors"
	"fmt"
	"io"
	"net"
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
	stopping syncshim.Event // It is set once grace is fixed.

	mu       native.Mutex // It guards the rest, and the loops.
	loops    []*loop
	running  int                  // How many jobs count towards the limit.
	room     wait.Queue[struct{}] // Loops wait here for running to fall.
	hasGrace bool                 // Shutdown has been called.
	grace    time.Duration        // The grace that its first caller gave.
}

// whenStopping hides the event's Set and Clear.
func (s *service) whenStopping() greenlet.Waitable { return struct{ greenlet.Waitable }{&s.stopping} }

// untilStopping runs fn in a scope that Shutdown cancels.
func (s *service) untilStopping(fn func() error) error {
	return core.WithCancel(func(cancel func(error)) error {
		stopWatching := s.stopping.OnReady(func() { cancel(fault.KillError(errStopped)) })
		defer stopWatching()
		return fn()
	})
}

// loopOf returns the loop that t is a handler of, or nil.
func (s *service) loopOf(t *core.Task) *loop {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.loops {
		for j := range l.jobs.All() {
			isRequest := t != nil && j.request.Load() == t
			if j.task == t || isRequest {
				return l
			}
		}
	}
	return nil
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
