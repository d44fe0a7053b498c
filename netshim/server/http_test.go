package server_test

import (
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

const getRoot = "GET / HTTP/1.1\r\nHost: test\r\n\r\n"

func serveHTTP(s *server.HTTP) (addr string, serving *greenlet.Greenlet) {
	l := listen()
	return l.Addr().String(), greenlet.Spawn(func() error { return s.Serve(l) })
}

func TestShutdownLetsRequestsFinish(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		for _, fromHandler := range []bool{false, true} {
			s, began := new(server.HTTP), false
			s.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				began = true
				if fromHandler {
					wantError(t, "the handler's Shutdown", s.Shutdown(ample), nil)
				}
				until(t, "the shutdown", s.Stopping)
			})
			addr, serving := serveHTTP(s)
			c := dial(t, addr)
			send(c, getRoot)
			if !fromHandler {
				until(t, "the handler", func() bool { return began })
				wantError(t, "Shutdown", s.Shutdown(ample), nil)
			}
			wantError(t, "Serve", serving.Join(), nil)
			expect(t, c, "HTTP/1.1 200")
			wantError(t, "a late Serve", s.Serve(listen()), nil)
		}
	})
}

func TestLimitHoldsRequestsBack(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		began, released, active := 0, 0, make(chan struct{}, 16)
		s := &server.HTTP{Limit: 1, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			began++
			for turn := began; released < turn && timeshim.Sleep(time.Millisecond) == nil; {
			}
		})}
		s.Configure = func(srv *http.Server) {
			srv.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateActive {
					active <- struct{}{}
				}
			}
		}
		addr, serving := serveHTTP(s)
		for range 3 {
			send(dial(t, addr), getRoot)
		}
		until(t, "the requests", func() bool { return len(active) == 3 && began > 0 })
		must(0, greenlet.WaitIdle())
		wantEqual(t, "handlers begun", began, 1)
		released++
		until(t, "the second handler", func() bool { return began == 2 })
		serving.Kill()
		wantError(t, "Serve", serving.Join(), hub.ErrKilled)
		wantEqual(t, "handlers begun in the end", began, 2)
	})
}

func TestSilentPeerDoesNotUseUpTheGrace(t *testing.T) {
	serverTLS, _ := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		var made *http.Server
		states := make(chan http.ConnState, 4)
		s := &server.HTTP{Handler: http.NotFoundHandler(), TLSConfig: serverTLS, Configure: func(srv *http.Server) {
			made, srv.ErrorLog = srv, log.New(io.Discard, "", 0)
			srv.ConnState = func(_ net.Conn, state http.ConnState) { states <- state }
		}}
		addr, _ := serveHTTP(s)
		dial(t, addr)
		until(t, "the connection", func() bool { return len(states) > 0 })
		wantEqual(t, "ReadHeaderTimeout", made.ReadHeaderTimeout, 10*time.Second)
		wantError(t, "Shutdown", s.Shutdown(4*time.Second), nil) // net/http alone waits 5 seconds
	})
}

func TestAnswerToAStalledUploadCanBeFlushed(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		s := startSite(listen(), nil, nil, func(w http.ResponseWriter, r *http.Request) {
			_ = greenlet.Timeout(time.Millisecond, func() error { _, err := io.ReadAll(r.Body); return err })
			w.WriteHeader(http.StatusRequestTimeout)
			w.(http.Flusher).Flush()
		})
		defer s.stop(t)
		c := dial(t, s.addr)
		defer c.Close()
		must(0, c.SetDeadline(time.Now().Add(ample)))
		send(c, "POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 10\r\n\r\nab")
		expect(t, c, "HTTP/1.1 408")
	})
}

type brokenWriter struct{ http.ResponseWriter }

func (brokenWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestFailingCallsLetOthersRun(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		h := server.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			control := http.NewResponseController(w)
			send(w, "x")
			wantError(t, "Flush", control.Flush(), io.ErrClosedPipe)
			must(io.ReadAll(r.Body))
			for name, call := range map[string]func(){
				"Write":  func() { _, _ = w.Write([]byte("x")) },
				"Flush":  func() { _ = control.Flush() },
				"Hijack": func() { _, _, _ = control.Hijack() },
				"Read":   func() { _, _ = r.Body.Read(make([]byte, 1)) },
			} {
				switched := false
				greenlet.Spawn(func() error { switched = true; return nil })
				call()
				wantEqual(t, name+" switched", switched, true)
			}
		}))
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader("body"))
		offHub(func() { h.ServeHTTP(brokenWriter{httptest.NewRecorder()}, r) })
	})
}

func TestResponseCutByAKillIsAborted(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		for path, want := range map[string]any{"/midway": http.ErrAbortHandler, "/early": nil, "/whole": nil} {
			h := server.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				switch path {
				case "/early":
					greenlet.Current().Kill()
					_ = timeshim.Sleep(ample)
				case "/whole":
					w.Header().Set("Content-Length", "4")
				}
				send(w, "half")
				w.(http.Flusher).Flush()
				greenlet.Current().Kill()
				wantError(t, "Sleep", timeshim.Sleep(ample), hub.ErrKilled)
			}))
			offHub(func() {
				defer func() { wantEqual(t, path, recover(), want) }()
				recorder := httptest.NewRecorder()
				h.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, path, nil))
				wantEqual(t, path+" got 503", recorder.Code == http.StatusServiceUnavailable, path == "/early")
			})
		}
	})
}
