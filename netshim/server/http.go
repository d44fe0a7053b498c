package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/greenhub/greenhub/internal/native"
	"github.com/greenhub/greenhub/internal/sched"
)

// settleTime is how long a quiet connection may still bring a request once a shutdown has begun.
// http.Server.Shutdown drops every request that it has not finished reading, so calling it at once
// would lose those that are on the wire.
const settleTime = 500 * time.Millisecond

// ServeHTTP runs srv on l, with each request as a greenlet of the caller's hub (see [Handler]),
// until the caller is killed or timed out, srv is shut down, or l fails. If srv.TLSConfig is set it
// serves HTTPS, with HTTP/2. l may come from package netshim or package net. ServeHTTP wraps
// srv.Handler and srv.ConnState, so each call needs an http.Server of its own. The server's other
// hooks run on plain goroutines.
//
// However it is ended, ServeHTTP shuts down gracefully:
//
//  1. It closes l, and responses from then on tell their clients to close the connection.
//  2. After half a second, or half of grace if that is less, it closes idle connections.
//  3. After grace it closes the rest and kills their handlers, including those that hijacked theirs.
//
// It returns as soon as no connection or handler is left. If the third step was needed, the error
// matches hub.ErrTimeout. Otherwise it is the caller's cancellation, l's failure, or nil after
// srv.Shutdown or srv.Close. Clients that are still in the system's backlog when l closes are reset.
func ServeHTTP(l net.Listener, srv *http.Server, grace time.Duration) error {
	return serveHTTP(l, srv, min(settleTime, grace/2), grace)
}

func serveHTTP(l net.Listener, srv *http.Server, settle, grace time.Duration) error {
	if l == nil {
		return errors.New("server: ServeHTTP needs a listener, not nil; make one with netshim.Listen")
	}
	if err := checkHTTP(srv); err != nil {
		_ = l.Close()
		return err
	}
	s := &httpService{bridge: newBridge(sched.CurrentHub(), srv.Handler), server: srv, connState: srv.ConnState}
	srv.Handler, srv.ConnState = s, s.track
	native.Go(func() { s.accept(l) })

	cause := s.crew.wait("ServeHTTP", func() bool { return s.stopped })
	s.draining.Store(true)
	_ = l.Close()
	s.crew.waitShielded("ServeHTTP, for its listener", func() bool { return s.stopped })
	if cause == nil && !errors.Is(s.failure, http.ErrServerClosed) {
		cause = s.failure
	}
	if err := s.drain(settle, grace); err != nil {
		return errors.Join(cause, err)
	}
	return cause
}

func checkHTTP(srv *http.Server) error {
	if srv == nil {
		return errors.New("server: ServeHTTP needs an http.Server, not nil")
	}
	if _, used := srv.Handler.(*httpService); used {
		return errors.New("server: this http.Server has been given to ServeHTTP before; make one for each call")
	}
	if !sched.Current().IsGreenlet() {
		return errors.New("server: ServeHTTP called outside a greenlet; wrap the caller in hub.Run, or use Hub.Do")
	}
	return checkCertificate(srv.TLSConfig)
}

// An httpService is one call of ServeHTTP.
type httpService struct {
	*bridge
	server    *http.Server
	connState func(net.Conn, http.ConnState) // the user's

	// Guarded by the crew's lock.
	open    int   // connections that net/http is serving
	stopped bool  // it accepts no more
	failure error // why
	closers int   // calls of Shutdown and Close under way
}

// accept runs on a plain goroutine, so that net/http's own goroutines are plain too.
func (s *httpService) accept(l net.Listener) {
	var err error
	if s.server.TLSConfig != nil {
		err = s.server.ServeTLS(l, "", "")
	} else {
		err = s.server.Serve(l)
	}
	s.crew.update(func() { s.stopped, s.failure = true, err })
}

func (s *httpService) track(c net.Conn, state http.ConnState) {
	if s.connState != nil {
		s.connState(c, state)
	}
	s.crew.mu.Lock()
	defer s.crew.mu.Unlock()
	switch state {
	case http.StateNew:
		s.open++
	case http.StateClosed, http.StateHijacked:
		s.open--
		s.crew.changed()
	}
}

func (s *httpService) drain(settle, grace time.Duration) error {
	const reason = "ServeHTTP, for requests to end"
	deadline := sched.Now().Add(grace)
	idle := func() bool { return s.open == 0 && s.crew.size == 0 }
	s.crew.waitShieldedFor(settle, reason, idle)

	ctx, cancel := context.WithCancel(context.Background())
	s.startCloser(func() error { return s.server.Shutdown(ctx) })
	s.crew.waitShieldedFor(deadline.Sub(sched.Now()), reason, idle)
	cancel()
	var err error
	s.crew.update(func() {
		s.crew.disbanded = true
		if !idle() {
			err = graceError(grace, fmt.Sprintf("%d connections and %d handlers", s.open, s.crew.size))
		}
	})
	if err != nil {
		s.startCloser(s.server.Close)
	}
	s.crew.evict(func(*worker) bool { return true }, func() bool { return idle() && s.closers == 0 })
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
