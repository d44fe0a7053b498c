package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"slices"

	"github.com/greenhub/greenhub/internal/http/bridge"
	"github.com/greenhub/greenhub/internal/http/h1"
	"github.com/greenhub/greenhub/internal/sched/core"
)

// A site is one call of HTTP.Serve.
type site struct {
	loop   *loop
	http1  h1.Server
	bridge *bridge.Server

	tls         *tls.Config // It is nil for a site in the clear.
	bareTLS     bool        // TLSNextProto has functions, which need a *tls.Conn.
	protocols   http.Protocols
	base        context.Context
	connContext func(context.Context, net.Conn) context.Context
	connState   func(net.Conn, http.ConnState)

	failedHandshakes throttle
}

func (h *HTTP) newSite(l net.Listener) *site {
	srv := &http.Server{Handler: h.Handler, TLSConfig: h.TLSConfig.Clone()} //nolint:gosec // the timeout is set below
	if h.Configure != nil {
		h.Configure(srv)
	}
	srv.ReadHeaderTimeout = cmp.Or(srv.ReadHeaderTimeout, srv.ReadTimeout, h.HeaderTimeout, defaultHandshakeTimeout)
	srv.IdleTimeout = cmp.Or(srv.IdleTimeout, srv.ReadTimeout, h.IdleTimeout, defaultIdleTimeout)
	progress := orDefault(h.ProgressTimeout, defaultProgressTimeout)
	root := cmp.Or[http.Handler](srv.Handler, http.DefaultServeMux)
	mux, _ := root.(*http.ServeMux)
	handler := Timeout(h.RequestTimeout, h.queue.Load().limit(root))

	loop := h.service.newLoop(orDefault(h.MaxConns, defaultMaxConns))
	s := &site{
		loop: loop, bareTLS: len(srv.TLSNextProto) > 0, protocols: protocolsOf(srv),
		base: context.Background(), connContext: srv.ConnContext, connState: srv.ConnState,
	}
	if srv.BaseContext != nil {
		s.base = srv.BaseContext(l)
	}
	s.base = context.WithValue(s.base, http.ServerContextKey, srv)
	if srv.TLSConfig != nil {
		s.tls = srv.TLSConfig.Clone()
		s.offer("h2", s.protocols.HTTP2())
		s.offer("http/1.1", s.protocols.HTTP1())
	}
	s.http1.Config = srv
	s.http1.Handler = handler
	s.http1.Mux = mux
	s.http1.Progress = progress
	s.http1.NoKeepAlive = !bridge.KeepsAlive(srv)
	s.http1.NewRequest = func(t *core.Task) { t.SetParent(loop.parent, loop.inherited) }

	bridged := &bridge.Handler{
		Hub: loop.parent.Hub(), Handler: handler, Mux: mux, Stopping: h.Stopping, ReportPanics: srv.ErrorLog == nil,
		Start: func(t *core.Task) error { return loop.start(&job{task: t, exempt: true, release: func() {}}) },
	}
	if srv.ReadTimeout == 0 {
		bridged.ReadProgress = progress
	}
	if srv.WriteTimeout == 0 {
		bridged.WriteProgress = progress
	}
	s.bridge = bridge.NewServer(srv, bridged, progress)
	if h.Limit > 0 {
		s.bridge.WidenWindow()
	}
	return s
}

// orDefault turns a setting for which zero means the default, and a negative value no limit, into
// a limit for which zero means none.
func orDefault[T ~int | ~int64](setting, byDefault T) T { return max(cmp.Or(setting, byDefault), 0) }

// protocolsOf returns what srv is set to speak, and net/http can.
func protocolsOf(srv *http.Server) (p http.Protocols) {
	ownHTTP2 := srv.TLSNextProto["h2"] != nil
	if srv.Protocols != nil && *srv.Protocols != (http.Protocols{}) {
		p = *srv.Protocols
	} else {
		p.SetHTTP1(true)
		p.SetHTTP2(ownHTTP2 || srv.TLSNextProto == nil)
	}
	if !ownHTTP2 && !bridge.HasHTTP2() {
		p.SetHTTP2(false)
		p.SetUnencryptedHTTP2(false)
	}
	return p
}

// offer puts a protocol among those that a handshake may choose, or takes it out.
func (s *site) offer(protocol string, offered bool) {
	protocols := slices.Clone(s.tls.NextProtos)
	i := slices.Index(protocols, protocol)
	listed := i >= 0
	switch {
	case offered && !listed:
		protocols = append(protocols, protocol)
	case listed && !offered:
		protocols = slices.Delete(protocols, i, i+1)
	}
	s.tls.NextProtos = protocols
}
