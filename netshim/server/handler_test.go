package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/textproto"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// The same handler must look the same to a client through the hub as straight on net/http.
func TestRepliesMatchNetHTTP(t *testing.T) {
	large := strings.Repeat("0123456789", 10_000)
	mux, paths := http.NewServeMux(), []string{}
	add := func(path string, h http.HandlerFunc) { mux.Handle(path, h); paths = append(paths, path) }
	add("/empty", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X", "set") })
	add("/sniffed", func(w http.ResponseWriter, _ *http.Request) { send(w, "<html>") })
	add("/large", func(w http.ResponseWriter, _ *http.Request) { send(w, large) })
	add("/late", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusTeapot)
		w.Header().Set("X", "late")
		w.WriteHeader(http.StatusOK)
	})
	add("/hints", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Link", "</a>")
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Del("Link")
		send(w, "final")
	})
	add("/no-content", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNoContent)
		_, err := w.Write([]byte("x"))
		wantError(t, "Write after 204", err, http.ErrBodyNotAllowed)
	})
	add("/closed", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Trailer", "Kept, Deleted")
		w.Header().Set("Deleted", "early")
		w.(http.Flusher).Flush()
		w.Header().Del("Deleted")
		w.Header().Set("Kept", fmt.Sprint(r.Body.Close(), len(w.(http.CloseNotifier).CloseNotify()))) //nolint:staticcheck // frameworks assert it
	})
	add("/trailers", func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		w.Header().Set("Trailer", "Declared")
		must(w.Write(body))
		w.(http.Flusher).Flush()
		w.Header().Set("Declared", "got "+r.Trailer.Get("Sum"))
		w.Header().Set(http.TrailerPrefix+"Undeclared", "yes")
	})
	describe := func(s *site, path string) string {
		var interim []string
		r := s.request(path, nil)
		if path == "/trailers" {
			r = s.request(path, io.MultiReader(strings.NewReader(large)))
			r.Trailer = http.Header{"Sum": {"42"}}
		}
		got := s.fetch(r.WithContext(httptrace.WithClientTrace(r.Context(), &httptrace.ClientTrace{
			Got1xxResponse: func(status int, h textproto.MIMEHeader) error {
				interim = append(interim, fmt.Sprint(status, h))
				return nil
			},
		})))
		wantError(t, path, got.err, nil)
		got.Header.Del("Date")
		return fmt.Sprint(interim, got.Proto, got.Status, got.Header, got.Trailer, got.text)
	}
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		ours := start(mux.ServeHTTP)
		defer ours.stop(t)
		plain := httptest.NewUnstartedServer(mux)
		ours.server.Configure(plain.Config)
		plain.EnableHTTP2 = strings.HasPrefix(ours.url, "https")
		if plain.EnableHTTP2 {
			plain.StartTLS()
		} else {
			plain.Start()
		}
		defer offHub(plain.Close)
		theirs := &site{url: plain.URL, client: plain.Client()}
		for _, path := range paths {
			if got, want := describe(ours, path), describe(theirs, path); got != want {
				t.Errorf("%s:\n got %.300s\nwant %.300s", path, got, want)
			}
		}
	})
}

func TestFullDuplexStreaming(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		home := hub.Current()
		s := start(func(w http.ResponseWriter, r *http.Request) {
			wantEqual(t, "the handler's hub", hub.Current(), home)
			control := http.NewResponseController(w)
			must(0, control.EnableFullDuplex())
			// The client sends nothing until it has the header, and then nothing may be lost.
			err := greenlet.Timeout(time.Millisecond, func() error { _, err := r.Body.Read(make([]byte, 1)); return err })
			wantError(t, "early Read", err, hub.ErrTimeout)
			must(0, control.Flush())
			for lines := bufio.NewScanner(r.Body); lines.Scan(); {
				send(w, strings.ToUpper(lines.Text()))
				must(0, control.Flush())
			}
		})
		defer s.stop(t)
		offHub(func() {
			body, feed := io.Pipe()
			response, err := s.client.Do(s.request("/", body))
			must(0, err)
			defer response.Body.Close()
			for _, word := range []string{"one", "two"} {
				send(feed, word+"\n")
				expect(t, response.Body, strings.ToUpper(word))
			}
			feed.Close()
			expectEOF(t, response.Body)
		})
	})
}

func TestStalledUploadCanBeAnswered(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		s := start(func(w http.ResponseWriter, r *http.Request) {
			read := func() error { _, err := io.ReadAll(r.Body); return err }
			if r.URL.Path == "/deadline" {
				must(0, http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Millisecond)))
				wantError(t, "Read", greenlet.Shield(read), os.ErrDeadlineExceeded)
			} else {
				wantError(t, "Read", greenlet.Timeout(time.Millisecond, read), hub.ErrTimeout)
			}
			w.WriteHeader(http.StatusRequestTimeout)
		})
		defer s.stop(t)
		for _, path := range []string{"/deadline", "/timeout"} {
			body, feed := io.Pipe()
			wantEqual(t, path, s.fetch(s.request(path, body)).StatusCode, http.StatusRequestTimeout)
			feed.Close()
		}
	})
}

func TestSlowClientsHoldNeitherBatonNorOffloadSlot(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		var slow []*greenlet.Greenlet
		written, ended := 0, 0
		s := start(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/quick" {
				send(w, must(hub.Offload(func(context.Context) (string, error) { return "quick", nil })))
				return
			}
			slow = append(slow, greenlet.Current())
			var err error
			for block := make([]byte, 64<<10); err == nil; written++ {
				_, err = w.Write(block)
			}
			wantError(t, "Write", err, hub.ErrKilled)
			ended++
		})
		defer s.stop(t)
		var stalled []io.ReadCloser
		for range 2 {
			offHub(func() { stalled = append(stalled, must(s.client.Get(s.url)).Body) }) //nolint:bodyclose // closed below
		}
		for last := -1; last != written; must(0, timeshim.Sleep(10*time.Millisecond)) {
			last = written
		}
		wantEqual(t, "reply beside the slow clients", s.get("/quick").text, "quick")
		must(0, greenlet.KillAll(slow...))
		until(t, "the killed handlers", func() bool { return ended == 2 })
		offHub(func() {
			for _, body := range stalled {
				if _, err := io.Copy(io.Discard, body); err == nil {
					t.Error("half a response passed for a whole one")
				}
				body.Close()
			}
		})
	}, hub.WithOffloadLimit(1))
}

func TestWritesOfSeveralGreenletsDoNotInterleave(t *testing.T) {
	a, b := strings.Repeat("a", 100_000), strings.Repeat("b", 100_000)
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		var kept http.ResponseWriter
		s := start(func(w http.ResponseWriter, _ *http.Request) {
			kept = w
			other := greenlet.Spawn(func() error { send(w, b); return nil })
			send(w, a)
			must(0, other.Join())
		})
		defer s.stop(t)
		wantEqual(t, "body is in order", s.get("/").text == a+b, true)
		if _, err := kept.Write([]byte("late")); err == nil {
			t.Error("a Write after the handler returned succeeded")
		}
	})
}

func TestVanishedClientEndsOnlyTheContext(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		ctx, vanish := context.WithCancel(context.Background())
		defer vanish()
		var outcome syncshim.Result[error]
		s := start(func(_ http.ResponseWriter, r *http.Request) {
			vanish()
			err := greenlet.WithContext(r.Context(), func() error { return timeshim.Sleep(ample) })
			wantError(t, "Sleep under the request's context", err, hub.ErrKilled)
			wantError(t, "the request's context", r.Context().Err(), context.Canceled)
			wantError(t, "the greenlet's context", greenlet.Context().Err(), nil)
			outcome.Set(timeshim.Sleep(time.Millisecond))
		})
		defer s.stop(t)
		s.fetch(s.request("/", nil).WithContext(ctx))
		wantError(t, "Sleep", must(outcome.Get()), nil)
	})
}

func TestKilledHandlerNeverLooksSuccessful(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		s := start(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/half" {
				send(w, "half")
				w.(http.Flusher).Flush()
			}
			greenlet.Current().Kill()
			wantError(t, "the request's context", r.Context().Err(), context.Canceled)
			if r.URL.Path == "/explained" {
				http.Error(w, "killed", http.StatusBadGateway)
			}
		})
		defer s.stop(t)
		wantEqual(t, "status if silent", s.get("/silent").StatusCode, http.StatusServiceUnavailable)
		wantEqual(t, "status if explained", s.get("/explained").StatusCode, http.StatusBadGateway)
		if got := s.get("/half"); got.err == nil {
			t.Errorf("got %q as a whole response", got.text)
		}
	})
}

func TestPanicsReachNetHTTP(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		s := start(func(w http.ResponseWriter, r *http.Request) {
			send(w, "alive")
			switch r.URL.Path {
			case "/abort":
				panic(http.ErrAbortHandler)
			case "/panic":
				panic("boom")
			}
		})
		defer s.stop(t)
		wantEqual(t, "aborted request failed", s.get("/abort").err != nil, true)
		wantEqual(t, "log after an abort", s.log.String(), "")
		wantEqual(t, "panicking request failed", s.get("/panic").err != nil, true)
		until(t, "the value and the handler's stack in the log", func() bool {
			return strings.Contains(s.log.String(), "boom") && strings.Contains(s.log.String(), "handler_test.go")
		})
		wantEqual(t, "next reply", s.get("/").text, "alive")
	})
}

func TestHijackYieldsACooperativeConnection(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	for _, kind := range []string{"netshim", "net", "tls"} {
		t.Run(kind, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T) {
				handler := func(w http.ResponseWriter, _ *http.Request) {
					c, buffers, err := http.NewResponseController(w).Hijack()
					must(0, err)
					defer c.Close()
					expect(t, buffers, "early")
					_, err = w.Write([]byte("x"))
					wantError(t, "Write after Hijack", err, http.ErrHijacked)
					err = greenlet.Timeout(time.Millisecond, func() error { _, err := buffers.ReadByte(); return err })
					wantError(t, "Read under a timeout", err, hub.ErrTimeout)
					send(c, "ready")
					wantError(t, "echo", echo(c), nil)
				}
				var s *site
				var c net.Conn // a greenlet of the same hub, so a native wait in the handler would hang
				switch kind {
				case "netshim":
					s = startSite(listen(), nil, nil, handler)
					c = dial(t, s.addr)
				case "net":
					s = startSite(must(net.Listen("tcp", "127.0.0.1:0")), nil, nil, handler)
					c = dial(t, s.addr)
				case "tls":
					s = startSite(listen(), serverTLS, clientTLS, handler)
					c = netshim.TLSClient(dial(t, s.addr), clientTLS)
				}
				defer s.stop(t)
				send(c, "GET / HTTP/1.1\r\nHost: test\r\n\r\nearly")
				expect(t, c, "ready")
				ping(t, c)
				must(0, c.(interface{ CloseWrite() error }).CloseWrite())
				expectEOF(t, c)
			})
		})
	}
}

func TestSmallResponseNeverParks(t *testing.T) {
	var h http.Handler
	testkit.Run(t, func(t *testing.T) {
		h = server.Handler(server.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			switched := false
			greenlet.Spawn(func() error { switched = true; return nil })
			w.WriteHeader(http.StatusCreated)
			must(w.Write(make([]byte, 32<<10)))
			wantEqual(t, "switched", switched, false)
		})))
		recorder := httptest.NewRecorder()
		offHub(func() { h.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/", nil)) })
		wantEqual(t, "status", recorder.Code, http.StatusCreated)
		wantEqual(t, "length", recorder.Body.Len(), 32<<10)
	})
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/", nil))
	wantEqual(t, "status once the hub has ended", recorder.Code, http.StatusServiceUnavailable)
}

func TestHTTPCutsOffAfterGrace(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		before := testkit.OpenDescriptors(t)
		running := 0
		srv := &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/hijack" {
				c, _, err := w.(http.Hijacker).Hijack()
				must(0, err)
				defer c.Close()
			}
			running++
			wantError(t, "Sleep", timeshim.Sleep(ample), hub.ErrKilled)
			running--
		})}
		l := listen()
		serving := greenlet.Spawn(func() error { return srv.Serve(l) })
		for _, path := range []string{"/", "/hijack"} {
			send(dial(t, l.Addr().String()), "GET "+path+" HTTP/1.1\r\nHost: test\r\n\r\n")
		}
		until(t, "both handlers", func() bool { return running == 2 })
		wantError(t, "Shutdown", srv.Shutdown(5*time.Millisecond), hub.ErrTimeout)
		wantError(t, "Serve", serving.Join(), nil)
		wantEqual(t, "handlers left", running, 0)
		until(t, "only the clients' descriptors", func() bool { return testkit.OpenDescriptors(t) <= before+2 })
	})
}

// Interrupting a body read spoils an HTTP/1 connection: the rest of the body must not be taken for
// the next request.
func TestConnectionWithAnAbandonedReadIsNotReused(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		requests := 0
		s := startSite(listen(), nil, nil, func(w http.ResponseWriter, r *http.Request) {
			requests++
			control := http.NewResponseController(w)
			must(0, control.EnableFullDuplex())
			_ = control.Flush() // fails only in the request that should not be
			_ = greenlet.Timeout(time.Millisecond, func() error { _, err := io.ReadAll(r.Body); return err })
		})
		defer s.stop(t)
		const body = "GET / HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n"
		c := dial(t, s.addr)
		send(c, fmt.Sprintf("POST / HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n", len(body)))
		response, err := http.ReadResponse(bufio.NewReader(c), nil)
		must(0, err)
		defer response.Body.Close()
		must(io.ReadAll(response.Body))
		_, _ = io.WriteString(c, body) // the server may have closed already
		_, _ = io.ReadAll(c)
		wantEqual(t, "requests", requests, 1)
	})
}

func TestUploadedFilesAreRemoved(t *testing.T) {
	testkit.NotOnWine(t, "removing a folder")
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir) // Windows
	testkit.Run(t, func(t *testing.T) {
		s := startSite(listen(), nil, nil, func(w http.ResponseWriter, r *http.Request) {
			must(0, r.ParseMultipartForm(0))
			fmt.Fprint(w, len(must(os.ReadDir(dir))))
		})
		defer s.stop(t)
		r := s.request("/", strings.NewReader("--b\r\nContent-Disposition: form-data; name=f; filename=f\r\n\r\ndata\r\n--b--\r\n"))
		r.Header.Set("Content-Type", "multipart/form-data; boundary=b")
		wantEqual(t, "files during the request", s.fetch(r).text, "1")
		for len(must(os.ReadDir(dir))) > 0 { // as in net/http, they go after the response; Run's time limit fails the test
			must(0, timeshim.Sleep(time.Millisecond))
		}
	})
}
