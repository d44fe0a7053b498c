package server

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/core"
	"github.com/greenhub/greenhub/syncshim"
)

// HTTP serves each request in a greenlet of its own, as [Handler] describes. Set its fields before
// the first Serve, and do not copy it afterwards. It may serve several listeners at once, from one
// hub or many.
type HTTP struct {
	// Handler serves one request.
	Handler http.Handler

	// Limit is the most handlers that run at once, over all listeners; 0 means no limit. Further
	// requests wait their turn. It does not limit connections.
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

	service service
	slots   atomic.Pointer[syncshim.Semaphore] // for Limit, made by the first Serve
}

// Serve accepts connections until [HTTP.Shutdown], and returns nil once they and their handlers have
// ended. It must be called in a greenlet. l may come from package netshim or package net.
//
// If the caller is killed or timed out, or the listener is closed or broken, Serve kills its
// handlers, waits for them, closes its connections and returns the cause. It always closes l.
func (h *HTTP) Serve(l net.Listener) error {
	if l == nil {
		return errors.New("server: Serve needs a listener, not nil; make one with netshim.Listen")
	}
	if err := cmp.Or(checkServe(h.Handler != nil, h.Limit, nil), checkCertificate(h.TLSConfig)); err != nil {
		_ = l.Close()
		return err
	}
	if h.Limit > 0 {
		h.slots.CompareAndSwap(nil, syncshim.NewSemaphore(h.Limit))
	}
	loop, srv := h.service.newLoop(0), h.newServer()
	bridge := newBridge(core.CurrentHub(), srv.Handler)
	bridge.start, bridge.slots, bridge.stopping = loop.start, h.slots.Load(), h.Stopping
	srv.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c, ok := r.Context().Value(connKey{}).(*httpConn); ok {
			c.http1.Store(r.ProtoMajor == 1)
		}
		bridge.ServeHTTP(w, r)
	})
	secure := srv.TLSConfig != nil // net/http changes the field once it runs
	handover := startHandover(srv, l)
	if _, ok := l.(pender); !ok {
		l = &detachedListener{Listener: l}
	}
	err := loop.serve(source{
		socket: l,
		next: func() (*job, error) {
			conn, err := l.Accept()
			if err != nil {
				return nil, err
			}
			return newConnJob(loop, handover, conn, secure), nil
		},
		stopped: func() {
			_ = l.Close()
			handover.release()
		},
		finished: handover.finish,
	})
	return cmp.Or(handover.failure, err)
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

// Shutdown stops the server in three steps, and parks only its caller:
//
//  1. It accepts the clients that wait in the backlog and closes the listeners. Responses from then
//     on tell clients to close the connection.
//  2. After half a second, or half of grace if that is less, it closes the connections on which no
//     request has begun to arrive.
//  3. After grace it kills the handlers, including those that hijacked their connections. Once they
//     have ended, their responses have one second to be sent, and the connections are closed.
//
// It returns as soon as no connection or handler is left: nil, or an error that matches
// hub.ErrTimeout if the third step was needed. A listener that lacks netshim's Pending method is
// given 50 ms for its backlog, or a quarter of grace if that is less.
//
// Any greenlet or plain goroutine may call Shutdown. A handler cannot wait for itself, so there it
// returns nil at once, the steps go on, and Serve returns the error for what was cut off. A caller
// that is killed or timed out, and a later Serve, are as in [Stream.Shutdown].
func (h *HTTP) Shutdown(grace time.Duration) error {
	if h.service.loopOf(core.Current()) == nil {
		return h.service.shutdown(grace)
	}
	for _, l := range h.service.stop(grace) {
		l.enforceLater(grace)
	}
	return nil
}

// Stopping reports whether Shutdown has been called, so that a long response can end early.
func (h *HTTP) Stopping() bool { return h.service.stopping.IsSet() }

// WhenStopping returns something that becomes ready once Shutdown has been called, for
// [greenlet.WaitAny] or, through [syncshim.Ready], a Select.
func (h *HTTP) WhenStopping() greenlet.Waitable { return h.service.whenStopping() }
