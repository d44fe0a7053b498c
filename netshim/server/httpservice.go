package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http"
	"reflect"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/native"
)

// settleTime is how long a quiet connection may still bring a request once a shutdown has begun.
// http.Server.Shutdown drops every request that it has not finished reading, so calling it at once
// would lose those that are on the wire.
const settleTime = 500 * time.Millisecond

// An httpService is one call of HTTP.Serve.
type httpService struct {
	*bridge
	server    *http.Server
	connState func(net.Conn, http.ConnState) // the user's

	// Guarded by the crew's lock.
	open      int                   // connections that net/http is serving
	silent    map[net.Conn]struct{} // those of them that have yet to bring a request
	interrupt func(error)           // makes it accept only the backlog
	stopped   bool                  // it accepts no more
	failure   error                 // why
	closers   int                   // calls of http.Server's Shutdown and Close under way
	stopping  bool                  // HTTP.Shutdown has been called
	grace     time.Duration         // with this
	expired   bool                  // the grace has been ended from outside
}

func newHTTPService(srv *http.Server) *httpService {
	s := &httpService{
		bridge:    newBridge(core.CurrentHub(), srv.Handler),
		server:    srv,
		connState: srv.ConnState,
		silent:    map[net.Conn]struct{}{},
	}
	srv.Handler, srv.ConnState = s.bridge, s.track
	srv.RegisterOnShutdown(s.closeSilent)
	return s
}

// run serves l until nothing of s is left. overrun says what outlasted a shutdown's grace.
func (s *httpService) run(l net.Listener, settle time.Duration) (overrun, cause error) {
	native.Go(func() { s.accept(l) })
	cause = s.crew.wait("Serve", func() bool { return s.stopped || s.stopping })
	var graceful bool
	var grace time.Duration
	s.crew.update(func() {
		if graceful, grace = s.stopping, s.grace; cause == nil && !graceful {
			cause = s.failure
		}
	})
	s.draining.Store(true)
	deadline, backlogLost := core.CurrentHub().Now().Add(grace), false
	if cause == nil {
		backlogLost, cause = s.acceptBacklog(l, grace)
	}
	_ = l.Close()
	s.crew.waitShielded("Serve, for its listener", func() bool { return s.stopped })
	if cause == nil {
		cause = s.drain(min(settle, grace/2), deadline)
	}
	s.crew.update(func() {
		s.crew.disbanded = true
		if graceful && (backlogLost || !s.idle()) {
			lost := fmt.Sprintf("%d connections and %d handlers", s.open, s.crew.size)
			if backlogLost {
				lost += ", and the clients in the backlog,"
			}
			overrun = graceError(grace, lost)
		}
	})
	close(s.closed)
	s.startCloser(s.server.Close)
	s.crew.evict(func(*worker) bool { return true }, func() bool { return s.idle() && s.closers == 0 })
	return overrun, cause
}

// acceptBacklog gives net/http up to grace to accept the clients that have connected, and reports
// whether some are left. It fails only if the caller is cancelled.
func (s *httpService) acceptBacklog(l net.Listener, grace time.Duration) (left bool, err error) {
	backlog, exact := l.(pender)
	if !exact {
		return false, s.awaitOrExpiry(min(quietTime, grace/4), func() bool { return s.stopped })
	}
	s.crew.waitShielded("Serve, for its listener", func() bool { return s.interrupt != nil })
	s.interrupt(errStopped)
	emptied := false
	err = s.awaitOrExpiry(grace, func() bool { emptied = s.stopped; return emptied })
	return !emptied && backlog.Pending(), err
}

func (s *httpService) idle() bool { return s.open == 0 && s.crew.size == 0 }

// stop begins a graceful end, unless one has begun.
func (s *httpService) stop(grace time.Duration) {
	s.draining.Store(true)
	s.crew.update(func() {
		if !s.stopping {
			s.stopping, s.grace = true, grace
		}
	})
}

func (s *httpService) expire() { s.crew.update(func() { s.expired = true }) }

// runs reports whether t is one of the handlers.
func (s *httpService) runs(t *core.Task) bool {
	return len(s.crew.pick(func(w *worker) bool { return w.task == t })) > 0
}

// accept runs on a plain goroutine, so that net/http's own goroutines are plain too.
func (s *httpService) accept(l net.Listener) {
	if backlog, ok := l.(pender); ok {
		l = &drainingListener{Listener: l, backlog: backlog}
	}
	err := core.WithCancel(func(cancel func(error)) error {
		s.crew.update(func() { s.interrupt = cancel })
		if s.server.TLSConfig != nil {
			return s.server.ServeTLS(l, "", "")
		}
		return s.server.Serve(l)
	})
	s.crew.update(func() { s.stopped, s.failure = true, err })
}

func (s *httpService) track(c net.Conn, state http.ConnState) {
	if s.connState != nil {
		s.connState(c, state)
	}
	hashable := reflect.ValueOf(c).Comparable() // a listener's wrapper may not be
	s.crew.mu.Lock()
	defer s.crew.mu.Unlock()
	if hashable {
		if state == http.StateNew {
			s.silent[c] = struct{}{}
		} else {
			delete(s.silent, c)
		}
	}
	switch state {
	case http.StateNew:
		s.open++
	case http.StateClosed, http.StateHijacked:
		s.open--
		s.crew.changed()
	}
}

// closeSilent runs on a plain goroutine once net/http is shutting down. From then on it would refuse
// the first request of these connections, and yet it would wait for them.
func (s *httpService) closeSilent() {
	s.crew.mu.Lock()
	silent := maps.Clone(s.silent)
	s.crew.mu.Unlock()
	for c := range silent {
		if secure, ok := c.(*tls.Conn); ok {
			c = secure.NetConn() // or the close could wait to send an alert
		}
		_ = c.Close()
	}
}

// drain waits for the requests to end, until deadline. It fails only if the caller is cancelled.
func (s *httpService) drain(settle time.Duration, deadline time.Time) error {
	if err := s.awaitOrExpiry(min(settle, deadline.Sub(core.CurrentHub().Now())), s.idle); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s.startCloser(func() error { return s.server.Shutdown(ctx) })
	return s.awaitOrExpiry(deadline.Sub(core.CurrentHub().Now()), s.idle)
}

// awaitOrExpiry waits until done holds, d has passed or the grace is ended from outside.
func (s *httpService) awaitOrExpiry(d time.Duration, done func() bool) error {
	expired, err := core.Timeout(d, false, func() error {
		return s.crew.wait("Serve, for requests to end", func() bool { return done() || s.expired })
	})
	if expired {
		return nil
	}
	return err
}

// startCloser calls closeFn off the hub. Its error could only repeat that the listener is closed.
func (s *httpService) startCloser(closeFn func() error) {
	s.crew.update(func() { s.closers++ })
	native.Go(func() {
		_ = closeFn()
		s.crew.update(func() { s.closers-- })
	})
}
