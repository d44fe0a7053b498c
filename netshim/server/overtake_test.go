package server_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// brief is a time limit that the handlers below never keep.
const brief = 5 * time.Millisecond

// eachWayIn runs body for each way in which a request can reach a greenlet. The site that start
// returns is stopped afterwards.
func eachWayIn(t *testing.T, body func(t *testing.T, start func(*server.HTTP) *site)) {
	serverTLS, clientTLS := testcert.New(t)
	for _, kind := range []string{"http1", "wrapped", "tls", "http2", "bridge"} {
		t.Run(kind, func(t *testing.T) {
			testkit.Run(t, func(t *testing.T) {
				stop := func() {}
				body(t, func(srv *server.HTTP) *site {
					l := listen()
					switch kind {
					case "wrapped":
						l = hidingListener{l}
					case "tls":
						srv.Configure = func(s *http.Server) { s.Protocols = new(http.Protocols); s.Protocols.SetHTTP1(true) }
						fallthrough
					case "http2":
						srv.TLSConfig = serverTLS
					case "bridge":
						l.Close()
						other := httptest.NewUnstartedServer(server.Handler(server.Timeout(srv.RequestTimeout, srv.Handler)))
						offHub(other.Start)
						stop = func() { offHub(other.Close) }
						return &site{url: other.URL, client: other.Client()}
					}
					s := serveSite(l, clientTLS, srv)
					stop = func() { s.stop(t) }
					return s
				})
				stop()
			})
		})
	}
}

type hidingListener struct{ net.Listener }

func (l hidingListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return struct{ net.Conn }{c}, err
}

// A trap holds handlers, whatever cancels them, until the test has seen what their clients got.
type trap struct {
	opened syncshim.Event
	native chan struct{}
	left   syncshim.WaitGroup
}

func newTrap() *trap { return &trap{native: make(chan struct{})} }

// hold waits in the given way, and then calls after.
func (tr *trap) hold(way string, after func()) {
	tr.left.Add(1)
	defer tr.left.Done()
	switch way {
	case "native":
		<-tr.native
	case "offload":
		_ = greenlet.Shield(func() error { offHub(func() { <-tr.native }); return nil })
	default:
		must(0, greenlet.Shield(tr.opened.Wait))
	}
	after()
}

func (tr *trap) open() {
	tr.opened.Set()
	close(tr.native)
	must(0, tr.left.Wait())
}

func TestClientIsAnsweredWhileItsHandlerIsStuck(t *testing.T) {
	ways := []string{"shield", "offload"}
	if monkey.Patched() {
		ways = append(ways, "native")
	}
	eachWayIn(t, func(t *testing.T, start func(*server.HTTP) *site) {
		tr := newTrap()
		defer tr.open()
		s := start(&server.HTTP{RequestTimeout: brief, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Cache-Control", "max-age=60")
			send(w, "part")
			tr.hold(r.URL.Path[1:], func() {
				w.Header().Set("Late", "yes")
				w.WriteHeader(http.StatusTeapot)
				control := http.NewResponseController(w)
				_, writeErr := io.WriteString(w, "rest")
				_, readErr := r.Body.Read(make([]byte, 1))
				_, _, hijackErr := control.Hijack()
				for _, err := range []error{writeErr, readErr, hijackErr, control.Flush(), control.SetWriteDeadline(time.Time{})} {
					wantError(t, "a late call", err, http.ErrHandlerTimeout)
					wantError(t, "a late call", err, hub.ErrTimeout)
				}
			})
		})})
		for _, way := range ways { // one client, so none of them may wait behind the one before
			got := s.fetch(s.request("/"+way, strings.NewReader("body")))
			wantError(t, way, got.err, nil)
			wantEqual(t, way, fmt.Sprint(got.StatusCode, " ", got.text), "503 Service Unavailable\n")
			wantEqual(t, way+": the handler's header", got.Header.Get("Cache-Control"), "")
		}
	})
}

func TestStuckHandlersResponseIsCutOffUnlessWhole(t *testing.T) {
	eachWayIn(t, func(t *testing.T, start func(*server.HTTP) *site) {
		tr := newTrap()
		defer tr.open()
		s := start(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path { // before the limit begins, so that no load makes this late
			case "/begun":
				send(w, "half")
				w.(http.Flusher).Flush()
			case "/whole":
				w.Header().Set("Content-Length", "3")
				send(w, "all")
			}
			server.Timeout(brief, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				defer tr.hold("shield", func() {})
				if r.URL.Path == "/explained" {
					wantError(t, "Sleep", timeshim.Sleep(ample), hub.ErrTimeout)
					http.Error(w, "the first half of why", http.StatusGatewayTimeout)
				}
			})).ServeHTTP(w, r)
		})})
		wantEqual(t, "begun was aborted", s.get("/begun").err != nil, true)
		for path, want := range map[string]string{"/whole": "200 all", "/explained": "504 Gateway Timeout\n"} {
			got := s.get(path)
			wantError(t, path, got.err, nil)
			wantEqual(t, path, fmt.Sprint(got.StatusCode, " ", got.text), want)
		}
	})
}

// A statusLog is a logging middleware's writer.
type statusLog struct {
	http.ResponseWriter
	seen []int
}

func (l *statusLog) WriteHeader(status int) {
	l.seen = append(l.seen, status)
	l.ResponseWriter.WriteHeader(status)
}

func (l *statusLog) Write(p []byte) (int, error) {
	if l.seen == nil {
		l.WriteHeader(http.StatusOK)
	}
	return l.ResponseWriter.Write(p)
}

func TestMiddlewareSeesTheStatusThatTheClientGot(t *testing.T) {
	eachWayIn(t, func(t *testing.T, start func(*server.HTTP) *site) {
		var tr *trap
		var seen string
		route := server.Timeout(brief, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/stuck":
				tr.hold("shield", func() { w.WriteHeader(http.StatusNotFound) })
			case "/careless":
				_ = timeshim.Sleep(ample)
			case "/early":
				send(w, "part")
				tr.hold("shield", func() {})
			case "/own":
				_ = timeshim.Sleep(ample)
				w.WriteHeader(http.StatusGatewayTimeout)
			}
			_, _ = io.WriteString(w, "done")
		}))
		s := start(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Request-Id", "7")
			if r.URL.Path == "/stuck" {
				w.Header().Set("Content-Encoding", "gzip") // as for a writer that compresses
			}
			logged := &statusLog{ResponseWriter: w}
			route.ServeHTTP(logged, r)
			seen = fmt.Sprint(logged.seen)
		})})
		for path, want := range map[string]string{"/stuck": "[503]", "/careless": "[503]", "/early": "[200 503]", "/own": "[504]"} {
			tr, seen = newTrap(), ""
			got := s.get(path)
			tr.open()
			until(t, "the middleware to return", func() bool { return seen != "" })
			wantError(t, path, got.err, nil)
			wantEqual(t, path, seen, want)
			wantEqual(t, path+" ends with the client's status", strings.HasSuffix(seen, fmt.Sprint(got.StatusCode, "]")), true)
			wantEqual(t, path+": the middleware's header", got.Header.Get("Request-Id"), "7")
		}
	})
}

// A lazyWriter sends a status only when it is asked to, as gin's does.
type lazyWriter struct {
	http.ResponseWriter
	status int
}

func (w *lazyWriter) WriteHeader(status int)      { w.status = status }
func (w *lazyWriter) WriteHeaderNow()             { w.ResponseWriter.WriteHeader(w.status) }
func (w *lazyWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func TestTimeoutBehindMiddlewareKeepsTheWritersAbilities(t *testing.T) {
	text := strings.Repeat("x", 2000)
	route := server.Timeout(time.Second, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(len(text)))
		w.WriteHeader(http.StatusAccepted)
		w.(interface{ WriteHeaderNow() }).WriteHeaderNow()
		wantError(t, "SetWriteDeadline", http.NewResponseController(w).SetWriteDeadline(time.Time{}), nil)
		wantEqual(t, "ReadFrom", must(w.(io.ReaderFrom).ReadFrom(strings.NewReader(text))), int64(len(text)))
		w.(http.Flusher).Flush()
		c := hijack(w)
		defer c.Close()
		wantError(t, "echo", echo(c), nil)
	}))
	simulate(t, func() *server.HTTP {
		return &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			route.ServeHTTP(&lazyWriter{ResponseWriter: w}, r)
		})}
	}, func(c net.Conn) {
		send(c, getRoot)
		got := readReply(bufio.NewReader(c))
		wantEqual(t, "status", got.StatusCode, http.StatusAccepted)
		wantEqual(t, "body", got.text, text)
		must(0, timeshim.Sleep(time.Hour))
		ping(t, c)
	})
}

func TestOffloadMayUseTheWriterAcrossTheDeadline(t *testing.T) {
	eachWayIn(t, func(t *testing.T, start func(*server.HTTP) *site) {
		var failure error
		s := start(&server.HTTP{RequestTimeout: brief, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_ = greenlet.Shield(func() error {
				_, failure = hub.Offload(func(context.Context) (n int, err error) {
					for ; err == nil; time.Sleep(100 * time.Microsecond) {
						w.Header().Set("Progress", "more")
						n, err = io.WriteString(w, ".")
					}
					return n, err
				})
				return nil
			})
		})})
		got := s.get("/")
		wantEqual(t, "503 or aborted", got.err != nil || got.StatusCode == http.StatusServiceUnavailable, true)
		until(t, "the handler to end", func() bool { return failure != nil })
		wantError(t, "Write", failure, http.ErrHandlerTimeout)
	})
}

func sleepShielded(d time.Duration) {
	must(0, greenlet.Shield(func() error { return timeshim.Sleep(d) }))
}

func TestOvertakenHandlerKeepsItsSlotAndLosesItsConnection(t *testing.T) {
	handled := 0
	simulate(t, func() *server.HTTP {
		handled = 0
		return &server.HTTP{Limit: 1, RequestTimeout: time.Second, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			handled++
			sleepShielded(time.Minute)
		})}
	}, func(c net.Conn) {
		start, in := core.Current().Now(), bufio.NewReader(c)
		send(c, getRoot)
		got := readReply(in)
		wantEqual(t, "status", got.StatusCode, http.StatusServiceUnavailable)
		wantEqual(t, "it says to close", got.Close, true)
		expectEOF(t, in)
		wantEqual(t, "time to the end", core.Current().Now().Sub(start).Round(100*time.Millisecond), time.Second)

		other := must(netshim.Dial("tcp", c.RemoteAddr().String()))
		defer other.Close()
		send(other, getRoot)
		got = readReply(bufio.NewReader(other))
		wantEqual(t, "status of the one that queued", got.StatusCode, http.StatusServiceUnavailable)
		wantEqual(t, "one that answers in time loses its connection", got.Close, false)
		wantEqual(t, "handlers", handled, 1)
	})
}

func TestShieldedWriteToAClientThatReadsNothingEndsAtTheDeadline(t *testing.T) {
	var failure error
	simulate(t, func() *server.HTTP {
		failure = nil
		return &server.HTTP{RequestTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			failure = greenlet.Shield(func() (err error) {
				for block := make([]byte, 64<<10); err == nil; {
					_, err = w.Write(block)
				}
				return err
			})
		})}
	}, func(c net.Conn) {
		send(c, getRoot)
		must(0, timeshim.Sleep(2*time.Second))
		wantError(t, "Write", failure, http.ErrHandlerTimeout)
		wantEqual(t, "it was aborted", readReply(bufio.NewReader(c)).err != nil, true)
	})
}

func TestPanicOfAnOvertakenHandlerIsReported(t *testing.T) {
	var got reports
	testkit.Run(t, func(t *testing.T) {
		got = nil
		tr := newTrap()
		h := server.Handler(server.Timeout(brief, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			tr.hold("shield", func() { panic("boom") })
		})))
		other := httptest.NewUnstartedServer(h)
		offHub(other.Start)
		defer offHub(other.Close)
		s := &site{url: other.URL, client: other.Client()}
		wantEqual(t, "status", s.get("/").StatusCode, http.StatusServiceUnavailable)
		tr.open()
		until(t, "the report", func() bool { return len(got) > 0 })
		_, isPanic := errors.AsType[*hub.PanicError](got[0])
		wantEqual(t, "it is the panic", isPanic, true)
	}, got.option())
}

// A router such as chi gives a request's parameters to the next one as soon as its ServeHTTP returns.
func TestHandlerReturnsToItsOwnServerOnlyOnceTheHandlerHas(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		testkit.Run(t, func(t *testing.T) {
			tr := newTrap()
			var ended atomic.Bool
			h := server.Handler(server.Timeout(brief, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				tr.hold("shield", func() { ended.Store(true) })
			})))
			other := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				h.ServeHTTP(w, r)
				wantEqual(t, "the handler had ended", ended.Load(), true)
			}))
			other.EnableHTTP2 = http2
			offHub(other.StartTLS)
			defer offHub(other.Close)
			defer tr.open()
			offHub(func() {
				got := must(other.Client().Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, other.URL, nil)))) //nolint:bodyclose // the next line does
				defer got.Body.Close()
				wantEqual(t, "status", got.StatusCode, http.StatusServiceUnavailable)
			})
		})
	}
}

func TestBusyHubLetsAHandlerGiveItsOwnAnswer(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var fanOut func(depth int) error
		fanOut = func(depth int) error {
			if depth == 0 {
				return timeshim.Sleep(ample)
			}
			return greenlet.Scope(func(g *greenlet.Group) error {
				g.Spawn(func() error { return fanOut(depth - 1) })
				return nil
			})
		}
		var answered bool
		s := serveSite(listen(), nil, &server.HTTP{RequestTimeout: brief, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			wantError(t, "the fan-out", fanOut(3), hub.ErrTimeout)
			http.Error(w, "why", http.StatusGatewayTimeout)
			answered = true
		})})
		defer s.stop(t)
		load := greenlet.Spawn(func() error {
			for !answered {
				for start := time.Now(); time.Since(start) < 25*time.Millisecond; { //nolint:revive // it computes
				}
				must(0, greenlet.Yield())
			}
			return nil
		})
		got := s.get("/")
		must(0, load.Join())
		wantEqual(t, "answer", fmt.Sprint(got.StatusCode, " ", got.text), "504 why\n")
		wantEqual(t, "it says to close", got.Close, false)
	}, hub.WithStallThreshold(0))
}
