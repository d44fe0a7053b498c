package bridge

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/sched/wait"
)

// A Server is the net/http server to which one listener's HTTP/2 connections are handed.
// It has no goroutine until the first of them comes.
type Server struct {
	config *http.Server // the user's, which serves nothing but holds their shutdown hooks
	server *http.Server

	// net/http's Shutdown tells only the connections that it knows. So it is put off while this
	// counts one that may yet be handed over, or the loop that accepts them.
	holds atomic.Int64

	mu    native.Mutex
	conns map[net.Conn]*handover // by what net/http was given
	ended wait.Queue[struct{}]   // woken when one of them ends
}

// A handover is one connection, and the listener through which net/http gets it.
type handover struct {
	given    net.Conn
	ctx      context.Context
	setState func(http.ConnState)
	taken    bool
	ended    wait.Queue[struct{}]
}

func (h *handover) Addr() net.Addr { return h.given.LocalAddr() }
func (h *handover) Close() error   { return nil }

// Accept ends net/http's Serve the second time, which leaves the connection running.
func (h *handover) Accept() (net.Conn, error) {
	if h.taken {
		return nil, net.ErrClosed
	}
	h.taken = true
	return h.given, nil
}

type tlsKey struct{}

// NewServer returns a server that has config's settings, and calls handler. progress is how long a
// client may take nothing, unless config says. config is not changed, since handlers can see it.
func NewServer(config *http.Server, handler http.Handler, progress time.Duration) *Server {
	srv := copySettings(config)
	s := &Server{config: config, server: srv, conns: map[net.Conn]*handover{}}
	h2 := *cmp.Or(config.HTTP2, new(http.HTTP2Config))
	h2.WriteByteTimeout = cmp.Or(h2.WriteByteTimeout, progress)
	srv.HTTP2 = &h2
	// net/http knows TLS only as a *tls.Conn, so it gets netshim's as a connection in the clear.
	srv.Protocols = new(http.Protocols)
	srv.Protocols.SetHTTP2(true)
	srv.Protocols.SetUnencryptedHTTP2(true)
	srv.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		*r = *r.WithContext(context.WithValue(r.Context(), http.ServerContextKey, config)) // in place, to save a copy
		if r.TLS == nil {
			r.TLS, _ = r.Context().Value(tlsKey{}).(*tls.ConnectionState)
		}
		handler.ServeHTTP(w, r)
	})
	srv.BaseContext = func(l net.Listener) context.Context { return l.(*handover).ctx }
	srv.ConnContext = nil
	srv.ConnState = s.track
	return s
}

// WidenWindow keeps the uploads that nobody reads yet from using up their connection's window, and
// so starving the one that is being read. Each is still bounded by its own. Call it before Hand.
func (s *Server) WidenWindow() {
	const wide = 1 << 30
	h2 := s.server.HTTP2
	h2.MaxReceiveBufferPerConnection = cmp.Or(h2.MaxReceiveBufferPerConnection, wide)
}

// Hand has net/http serve c, and close it. await lasts until then, and atRest reports whether
// closing c would cut nothing off.
func (s *Server) Hand(ctx context.Context, c net.Conn, state *tls.ConnectionState, setState func(http.ConnState)) (await func() error, atRest func() bool) {
	var watched *link
	if _, bare := c.(*tls.Conn); !bare {
		watched = &link{Conn: c, limit: h1.NewWriteLimit(c, s.server.HTTP2.WriteByteTimeout), hub: core.CurrentHub()}
		c = watched
		ctx = context.WithValue(ctx, linkKey{}, c)
	}
	h := &handover{given: c, ctx: context.WithValue(ctx, tlsKey{}, state), setState: setState}
	s.mu.Lock()
	s.conns[c] = h
	s.mu.Unlock()
	native.Go(func() {
		if err := s.server.Serve(h); !h.taken {
			if !errors.Is(err, http.ErrServerClosed) {
				cmp.Or(s.server.ErrorLog, log.Default()).Printf("http: cannot serve HTTP/2: %v", err)
			}
			_ = c.Close()
			s.track(c, http.StateClosed)
		}
	})
	await = func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		return h.ended.Until(&s.mu, "an HTTP/2 connection to end", core.Outside, func() bool { return s.conns[c] == nil })
	}
	return await, watched.atRest
}

func (s *Server) track(c net.Conn, state http.ConnState) {
	s.mu.Lock()
	h := s.conns[c]
	s.mu.Unlock()
	if h == nil || state == http.StateNew { // the hook has heard of that
		return
	}
	if watched, ok := c.(*link); ok && state != http.StateClosed {
		watched.setIdle(state == http.StateIdle)
	}
	h.setState(state)
	if state == http.StateClosed {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
		h.ended.WakeAll()
		s.ended.WakeAll()
	}
}

// Hold puts the shutdown off until release, which may be repeated. After the last, net/http sends
// GOAWAY and runs its shutdown hooks.
func (s *Server) Hold() (release func()) {
	s.holds.Add(1)
	var released atomic.Bool
	return func() {
		if !released.Swap(true) && s.holds.Add(-1) == 0 {
			ctx, cancel := context.WithCancel(context.Background())
			cancel() // Finish does the waiting
			native.Go(func() {
				_ = s.server.Shutdown(ctx)
				_ = s.config.Shutdown(ctx)
			})
		}
	}
}

// Finish ends the connections, once every handler has ended.
func (s *Server) Finish() {
	awaitIdle := func() error {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.ended.Until(&s.mu, "Serve, for net/http", core.Outside, func() bool { return len(s.conns) == 0 })
	}
	if _, err := core.Timeout(h1.FlushTime, true, awaitIdle); err != nil {
		_ = wait.Close("Serve, to close its connections", s.server.Close)
		_ = core.Shield(awaitIdle) // cannot fail behind a shield
	}
}
