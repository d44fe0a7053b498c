package server_test

import (
	"bufio"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/timeshim"
)

// An asker sends a request without a body, and reads the reply.
type asker func(path, version string) reply

// eachHTTP1Server serves h in each way that HTTP/1 can reach a greenlet.
func eachHTTP1Server(t *testing.T, h http.HandlerFunc, body func(*testing.T, asker)) {
	serverTLS, clientTLS := testcert.New(t)
	for _, kind := range []string{"plain", "tls", "tls listener", "bridge", "tls bridge"} {
		t.Run(kind, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T) {
				l := must(net.Listen("tcp", "127.0.0.1:0"))
				if kind == "tls listener" || kind == "tls bridge" {
					l = tls.NewListener(l, serverTLS)
				}
				switch {
				case strings.HasSuffix(kind, "bridge"):
					config := &http.Server{Handler: server.Handler(h), ReadHeaderTimeout: ample, ErrorLog: log.New(io.Discard, "", 0)}
					s := &httptest.Server{Listener: l, Config: config}
					offHub(s.Start)
					defer offHub(s.Close)
				case kind == "tls":
					defer startSite(l, serverTLS, nil, h).stop(t)
				default:
					defer startSite(l, nil, nil, h).stop(t)
				}
				body(t, func(path, version string) (got reply) {
					offHub(func() {
						c := must(net.Dial("tcp", l.Addr().String()))
						if strings.HasPrefix(kind, "tls") {
							c = tls.Client(c, clientTLS)
						}
						defer c.Close()
						must(0, c.SetDeadline(time.Now().Add(ample)))
						send(c, "GET "+path+" HTTP/"+version+"\r\nHost: test\r\n\r\n")
						got = readToEnd(c)
					})
					return got
				})
			})
		})
	}
}

func readToEnd(c net.Conn) reply {
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	if err != nil {
		return reply{Response: &http.Response{}, err: err}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return reply{response, string(text), err}
}

// cutShort runs before, has the request killed or timed out as its query says, and runs after.
func cutShort(w http.ResponseWriter, r *http.Request, before, after func()) {
	if r.URL.RawQuery == "kill" {
		before()
		greenlet.Current().Kill()
		after()
		return
	}
	server.Timeout(10*time.Millisecond, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		_ = greenlet.Shield(func() error { before(); return nil })
		_ = timeshim.Sleep(ample)
		after()
	})).ServeHTTP(w, r)
}

func TestAbortedBodyWithoutFramingIsNotWhole(t *testing.T) {
	eachHTTP1Server(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Transfer-Encoding", strings.TrimPrefix(r.URL.Path, "/"))
		send(w, "part")
		w.(http.Flusher).Flush()
		switch r.URL.RawQuery {
		case "panic":
			panic("boom")
		case "kill", "limit":
			cutShort(w, r, func() {}, func() {})
		}
	}, func(t *testing.T, ask asker) {
		for path, version := range map[string]string{"/": "1.0", "/identity": "1.1"} {
			for _, end := range []string{"panic", "kill", "limit"} {
				if got := ask(path+"?"+end, version); got.err == nil {
					t.Errorf("HTTP/%s, %s: got %q as a whole response", version, end, got.text)
				}
			}
			got := ask(path, version)
			wantError(t, "a whole response", got.err, nil)
			wantEqual(t, "its body", got.text, "part")
		}
	})
}

func TestUnsentResponseBecomes503(t *testing.T) {
	handler := func(w http.ResponseWriter, r *http.Request) {
		before, after := func() { send(w, "part") }, func() {}
		w.Header().Set("Cache-Control", "max-age=60")
		switch r.URL.Path {
		case "/status":
			before = func() { w.WriteHeader(http.StatusCreated) }
		case "/committed":
			before = func() { send(w, strings.Repeat("x", 10_000)) }
		case "/late-flush":
			after = w.(http.Flusher).Flush
		case "/late-write":
			after = func() { _, _ = w.Write(make([]byte, 100_000)) }
		}
		cutShort(w, r, before, after)
	}
	check := func(t *testing.T, get func(path string) reply) {
		for _, path := range []string{"/small", "/status", "/committed", "/late-flush", "/late-write"} {
			for _, path := range []string{path + "?kill", path + "?limit"} {
				got := get(path)
				wantError(t, path, got.err, nil)
				wantEqual(t, path, got.StatusCode, http.StatusServiceUnavailable)
				wantEqual(t, path, got.text, "Service Unavailable\n")
				wantEqual(t, path+": the handler's header", got.Header.Get("Cache-Control"), "")
			}
		}
	}
	eachHTTP1Server(t, handler, func(t *testing.T, ask asker) {
		for _, version := range []string{"1.0", "1.1"} {
			check(t, func(path string) reply { return ask(path, version) })
		}
	})
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		s := start(handler)
		defer s.stop(t)
		check(t, s.get)
	})
}

func TestMiddlewareLearnsOfACutFromCancelled(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		var seen error
		s := start(func(w http.ResponseWriter, r *http.Request) {
			cutShort(w, r, func() { send(w, "part") }, func() { seen = greenlet.Cancelled() })
		})
		defer s.stop(t)
		for path, want := range map[string]error{"/?kill": hub.ErrKilled, "/?limit": hub.ErrTimeout} {
			s.get(path)
			wantError(t, path, seen, want)
		}
	})
}
