package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/internal/fault"
)

// HTTP serves each request in a greenlet of its own, as [Handler] describes. Set its fields before
// the first Serve, and do not copy it afterwards. It may serve several listeners at once, from one
// hub or many.
type HTTP struct {
	// Handler serves one request.
	Handler http.Handler

	// Limit is the most handlers that run at once, over all listeners; 0 means no limit. Further
	// requests wait their turn outside the hub. It does not limit connections.
	Limit int

	// TLSConfig, if set, makes the server speak HTTPS, with HTTP/2.
	TLSConfig *tls.Config

	// Configure, if set, adjusts the timeouts, log and hooks of the http.Server that each Serve
	// makes. The hooks run on plain goroutines. Do not keep the server: its own Shutdown and Close
	// wait natively, and would freeze the hub.
	//
	// Unless Configure sets ReadHeaderTimeout or ReadTimeout, a client has 10 seconds for its TLS
	// handshake, and as long for each request's header.
	Configure func(*http.Server)

	settle time.Duration // replaces settleTime, if set

	state    monitor // guards the rest
	services []*httpService
	slots    chan struct{} // holds a token for each running handler, if there is a limit
	stopping bool
	waiting  int   // calls of Shutdown that will return overrun
	overrun  error // what the shutdown had to cut off
}

// Serve accepts connections until [HTTP.Shutdown], and returns nil once they and their handlers have
// ended. It must be called in a greenlet. l may come from package netshim or package net.
//
// If the caller is killed or timed out, or the listener is closed or broken, Serve closes its
// connections, kills its handlers, waits for them and returns the cause. It always closes l.
func (h *HTTP) Serve(l net.Listener) error {
	if l == nil {
		return errors.New("server: Serve needs a listener, not nil; make one with netshim.Listen")
	}
	defer l.Close()
	if err := cmp.Or(checkServe(h.Handler != nil, h.Limit, nil), checkCertificate(h.TLSConfig)); err != nil {
		return err
	}
	s := newHTTPService(h.newServer())
	if !h.enlist(s) {
		return nil
	}
	overrun, err := s.run(l, cmp.Or(h.settle, settleTime))
	h.state.update(func() {
		h.services = slices.DeleteFunc(h.services, func(other *httpService) bool { return other == s })
		if h.waiting > 0 {
			h.overrun = errors.Join(h.overrun, overrun)
		} else if overrun != nil {
			err = errors.Join(err, overrun)
		}
	})
	return err
}

func (h *HTTP) newServer() *http.Server {
	srv := &http.Server{Handler: h.Handler, TLSConfig: h.TLSConfig.Clone()} //nolint:gosec // the timeout is set below
	if h.Configure != nil {
		h.Configure(srv)
	}
	if srv.ReadHeaderTimeout == 0 && srv.ReadTimeout == 0 {
		srv.ReadHeaderTimeout = defaultHandshakeTimeout // net/http applies it to handshakes too
	}
	return srv
}

// enlist reports whether s may run.
func (h *HTTP) enlist(s *httpService) bool {
	h.state.mu.Lock()
	defer h.state.mu.Unlock()
	if h.stopping {
		return false
	}
	if h.slots == nil && h.Limit > 0 {
		h.slots = make(chan struct{}, h.Limit)
	}
	s.slots = h.slots
	h.services = append(h.services, s)
	return true
}

// Shutdown stops the server in three steps, and parks only its caller:
//
//  1. It accepts the clients that wait in the backlog and closes the listeners. Responses from then
//     on tell clients to close the connection.
//  2. After half a second, or half of grace if that is less, it closes the connections that have no
//     request, including those that have yet to finish a handshake or a header.
//  3. After grace it closes the rest and kills their handlers, including those that hijacked theirs.
//
// It returns as soon as no connection or handler is left: nil, or an error that matches
// hub.ErrTimeout if the third step was needed. A listener that lacks netshim's Pending method is
// given 50 ms for its backlog, or a quarter of grace if that is less.
//
// Any greenlet or plain goroutine may call Shutdown. A handler cannot wait for itself, so there it
// returns nil at once, and the steps go on. If the caller is killed or timed out, the grace ends
// there and Shutdown returns the cause; Serve still waits for the handlers. In both cases Serve
// returns the error for what was cut off. An HTTP that was shut down stays so: later Serve calls
// return nil at once.
func (h *HTTP) Shutdown(grace time.Duration) error {
	caller := core.Current()
	if caller.InCallback() {
		return fault.ErrCannotBlock
	}
	var services []*httpService
	h.state.update(func() { h.stopping, h.waiting, services = true, h.waiting+1, slices.Clone(h.services) })
	defer h.state.update(func() { h.waiting-- })
	for _, s := range services {
		s.stop(grace)
	}
	if slices.ContainsFunc(services, func(s *httpService) bool { return s.runs(caller) }) {
		return nil
	}

	// Each service times the first grace that it is given. This one may be shorter.
	wait := func() error { return h.state.wait("Shutdown", func() bool { return len(h.services) == 0 }) }
	expired, err := core.Timeout(grace, false, wait)
	if err != nil {
		for _, s := range services {
			s.expire()
		}
		if expired {
			err = wait()
		}
	}
	h.state.mu.Lock()
	defer h.state.mu.Unlock()
	if err != nil && h.overrun != nil {
		return errors.Join(err, h.overrun)
	}
	return cmp.Or(err, h.overrun)
}

// Stopping reports whether Shutdown has been called, so that a long response can end early.
func (h *HTTP) Stopping() bool {
	h.state.mu.Lock()
	defer h.state.mu.Unlock()
	return h.stopping
}
