package server_test

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/wait"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
)

// A site is a running HTTP server and a client for it.
type site struct {
	addr, url string
	client    *http.Client
	server    *server.HTTP
	serving   *greenlet.Greenlet
	log       *lockedLog
}

type lockedLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// startSite serves h: in HTTP/2 if given TLS configurations, and otherwise in HTTP/1.1.
func startSite(l net.Listener, serverTLS, clientTLS *tls.Config, h http.HandlerFunc) *site {
	srv := &server.HTTP{Handler: h, TLSConfig: serverTLS}
	text := new(lockedLog)
	srv.Configure = func(srv *http.Server) { srv.ErrorLog = log.New(text, "", 0) }
	s := serveSite(l, clientTLS, srv)
	s.log = text
	return s
}

// serveSite is startSite for a server with settings of its own.
func serveSite(l net.Listener, clientTLS *tls.Config, srv *server.HTTP) *site {
	s := &site{addr: l.Addr().String(), server: srv}
	s.url = "http://" + s.addr
	if srv.TLSConfig != nil {
		s.url = "https://" + s.addr
	}
	s.client = &http.Client{Timeout: ample, Transport: &http.Transport{
		TLSClientConfig:   clientTLS.Clone(),
		ForceAttemptHTTP2: true,
		HTTP2:             &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10},
	}}
	s.serving = begin(srv, l)
	return s
}

func (s *site) stop(t *testing.T) {
	t.Helper()
	s.client.CloseIdleConnections()
	wantError(t, "Shutdown", s.server.Shutdown(ample), nil)
	wantError(t, "Serve", s.serving.Join(), nil)
}

// offHub runs a client's code, whatever the Offload limit.
func offHub(fn func()) {
	must(wait.Detach("test client", func(context.Context) (int, error) { fn(); return 0, nil }))
}

// A reply is a response that has been read to its end, or to an error.
type reply struct {
	*http.Response
	text string
	err  error
}

// do blocks natively.
func (s *site) do(r *http.Request) reply {
	response, err := s.client.Do(r)
	if err != nil {
		return reply{Response: &http.Response{}, err: err}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return reply{response, string(text), err}
}

func (s *site) fetch(r *http.Request) (got reply) {
	offHub(func() { got = s.do(r) })
	return got
}

func (s *site) request(path string, body io.Reader) *http.Request {
	return must(http.NewRequest(http.MethodPost, s.url+path, body))
}

func (s *site) get(path string) reply { return s.fetch(s.request(path, nil)) }

// eachProtocol runs body in a hub, for HTTP/1.1 and for HTTP/2.
func eachProtocol(t *testing.T, body func(t *testing.T, start func(http.HandlerFunc) *site), opts ...hub.Option) {
	run := func(name string, serverTLS, clientTLS *tls.Config) {
		t.Run(name, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T) {
				body(t, func(h http.HandlerFunc) *site {
					return startSite(listen(), serverTLS, clientTLS, func(w http.ResponseWriter, r *http.Request) {
						wantEqual(t, "HTTP/2", r.ProtoMajor == 2, serverTLS != nil)
						h(w, r)
					})
				})
			}, opts...)
		})
	}
	run("http1", nil, nil)
	serverTLS, clientTLS := testcert.New(t)
	run("http2", serverTLS, clientTLS)
}

// A route is a way to reach a server in HTTP/1.
type route struct {
	serverTLS, clientTLS *tls.Config // nil for none
	wrapped              bool        // the listener hides the type of its connections
}

// serve starts s, and returns its address.
func (via route) serve(s *server.HTTP) string {
	s.TLSConfig = via.serverTLS
	if via.wrapped {
		return serveWrapped(s, func(c net.Conn) net.Conn { return struct{ net.Conn }{c} })
	}
	l := listen()
	begin(s, l)
	return l.Addr().String()
}

// secure puts the route's TLS, if any, on a client's connection.
func (via route) secure(c net.Conn) net.Conn {
	if via.clientTLS == nil {
		return c
	}
	return netshim.TLSClient(c, via.clientTLS)
}

// eachRoute runs body in a hub, with and without TLS and a wrapper.
func eachRoute(t *testing.T, body func(*testing.T, route), opts ...hub.Option) {
	route{}.run(t, "clear", body, opts...)
	route{wrapped: true}.run(t, "wrapped", body, opts...)
	eachSecureRoute(t, body, opts...)
}

func eachSecureRoute(t *testing.T, body func(*testing.T, route), opts ...hub.Option) {
	serverTLS, clientTLS := testcert.New(t)
	route{serverTLS, clientTLS, false}.run(t, "tls", body, opts...)
	route{serverTLS, clientTLS, true}.run(t, "tls-wrapped", body, opts...)
}

func (via route) run(t *testing.T, name string, body func(*testing.T, route), opts ...hub.Option) {
	t.Run(name, func(t *testing.T) { testkit.Run(t, func(t *testing.T) { body(t, via) }, opts...) })
}

func hijack(w http.ResponseWriter) net.Conn {
	c, _, err := http.NewResponseController(w).Hijack()
	return must(c, err)
}
