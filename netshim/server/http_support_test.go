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
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/internal/wait"
	"github.com/greenhub/greenhub/netshim/server"
)

// A site is a running HTTP server and a client for it.
type site struct {
	addr, url string
	client    *http.Client
	server    *server.HTTP
	serving   *greenlet.Greenlet
	log       lockedLog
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
	s := &site{addr: l.Addr().String()}
	if s.url = "http://" + s.addr; serverTLS != nil {
		s.url = "https://" + s.addr
	}
	s.client = &http.Client{Timeout: ample, Transport: &http.Transport{
		TLSClientConfig:   clientTLS.Clone(),
		ForceAttemptHTTP2: true,
		HTTP2:             &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10},
	}}
	s.server = &server.HTTP{Handler: h, TLSConfig: serverTLS, Configure: func(srv *http.Server) { srv.ErrorLog = log.New(&s.log, "", 0) }}
	s.serving = greenlet.Spawn(func() error { return s.server.Serve(l) })
	must(0, greenlet.Yield())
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
