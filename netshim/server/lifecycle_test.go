package server_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

func TestShutdownBeforeServeServesTheBacklog(t *testing.T) {
	for _, spawned := range []bool{true, false} {
		eachServer(t, briefWork, func(t *testing.T, s streamServer, l net.Listener) {
			clients := connect(t, l.Addr().String(), 3, getRoot)
			serve := func() error { return s.Serve(l) }
			if spawned {
				serve = greenlet.Spawn(serve).Join
			}
			wantError(t, "Shutdown", s.Shutdown(ample), nil)
			wantError(t, "Serve", serve(), nil)
			for _, c := range clients {
				expect(t, c, answer)
			}
		})
	}
}

func TestHandlersAreChildrenOfServe(t *testing.T) {
	var parent *core.Task
	var value any
	eachServer(t, func() error {
		parent, value = core.Current().Parent(), core.Current().Values().Inherited["key"]
		return nil
	}, func(t *testing.T, s streamServer, l net.Listener) {
		core.Current().Values().Inherited = map[any]any{"key": "value"}
		var serving *core.Task
		greenlet.Spawn(func() error { serving = core.Current(); return s.Serve(l) })
		expect(t, connect(t, l.Addr().String(), 1, getRoot)[0], answer)
		wantEqual(t, "parent", parent, serving)
		wantEqual(t, "inherited value", value, any("value"))
	})
}

func TestShieldedWorkOutlivesServe(t *testing.T) {
	var c net.Conn
	began := false
	t.Run("http", func(t *testing.T) {
		testkit.Run(t, func(t *testing.T) {
			began = false
			addr, serving := serveHTTP(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				began = true
				wantError(t, "Sleep", timeshim.Sleep(ample), hub.ErrKilled)
				_ = greenlet.Shield(func() error {
					must(0, timeshim.Sleep(20*time.Millisecond))
					send(c, "hello")
					expect(t, r.Body, "hello")
					w.WriteHeader(http.StatusAccepted)
					return http.NewResponseController(w).Flush()
				})
			})})
			c = connect(t, addr, 1, "POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 5\r\n\r\n")[0]
			until(t, "the handler", func() bool { return began })
			serving.Kill()
			expect(t, c, "HTTP/1.1 202")
		})
	})
	t.Run("stream", func(t *testing.T) {
		sim.Explore(t, func() error {
			var goodbye error
			_, serving := serveSimulated(&server.Stream{Handler: func(c net.Conn) error {
				_ = timeshim.Sleep(time.Hour)
				goodbye = greenlet.Shield(func() error {
					must(0, timeshim.Sleep(time.Minute))
					_, err := io.WriteString(c, "bye")
					return err
				})
				return nil
			}}, 1)
			serving.Kill()
			wantError(t, "Serve", serving.Join(), hub.ErrKilled)
			return goodbye
		}, sim.WithSeeds(5))
	})
}

func TestHandlerKilledByItsServerAnswers503(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		for _, end := range []func(*site){
			func(s *site) { s.serving.Kill() },
			func(s *site) { wantError(t, "Shutdown", s.server.Shutdown(time.Millisecond), hub.ErrTimeout) },
		} {
			var s *site
			s = start(func(http.ResponseWriter, *http.Request) {
				greenlet.Spawn(func() error { end(s); return nil })
				_ = timeshim.Sleep(ample)
			})
			wantEqual(t, "status", s.get("/").StatusCode, http.StatusServiceUnavailable)
			s.client.CloseIdleConnections()
			must(0, s.serving.Wait())
		}
	})
}

func TestShutdownWaitsForAHeaderThatHasBegun(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		for _, config := range []*tls.Config{nil, serverTLS} {
			s := startSite(listen(), config, clientTLS, func(http.ResponseWriter, *http.Request) {})
			begun, silent := dial(t, s.addr), dial(t, s.addr)
			if config != nil {
				a, b := netshim.TLSClient(begun, clientTLS), netshim.TLSClient(silent, clientTLS)
				must(0, errors.Join(a.Handshake(), b.Handshake()))
				begun, silent = a, b
			}
			stopping := greenlet.Spawn(func() error { return s.server.Shutdown(ample) })
			must(0, greenlet.WaitIdle())
			wantEqual(t, "Stopping", s.server.Stopping(), true)
			send(begun, "GET / HTTP/1.1\r\n")
			expectEOF(t, silent)
			send(begun, "Host: test\r\n\r\n")
			expect(t, begun, answer)
			wantError(t, "Shutdown", stopping.Join(), nil)
		}
	})
}

func TestHTTPServesATLSListenerOfPackageNet(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	serverTLS.NextProtos = []string{"h2"}
	testkit.Run(t, func(t *testing.T) {
		l := tls.NewListener(must(net.Listen("tcp", "127.0.0.1:0")), serverTLS)
		s := startSite(l, nil, clientTLS, func(w http.ResponseWriter, r *http.Request) { send(w, r.Proto) })
		defer s.stop(t)
		s.url = "https://" + s.addr
		wantEqual(t, "protocol", s.get("/").text, "HTTP/2.0")
	})
}

func TestWhenStoppingEndsAWaitAny(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		for _, s := range []interface {
			WhenStopping() greenlet.Waitable
			Shutdown(time.Duration) error
		}{new(server.Stream), new(server.Datagram), new(server.HTTP)} {
			waiting := greenlet.Spawn(func() error { _, err := greenlet.WaitAny(s.WhenStopping()); return err })
			must(0, greenlet.WaitIdle())
			wantEqual(t, "ready before Shutdown", waiting.Dead(), false)
			wantError(t, "Shutdown", s.Shutdown(0), nil)
			wantError(t, "WaitAny", greenlet.Timeout(ample, waiting.Join), nil)
		}
	})
}

func TestRequestsAreAnsweredWhenMainReturns(t *testing.T) {
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) {
		clients, began := map[string]net.Conn{}, 0
		wantError(t, "Run", hub.Run(func() error {
			addr, _ := serveHTTP(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				began++
				_ = timeshim.Sleep(ample)
				if r.URL.Path == "/202" {
					_ = greenlet.Shield(func() error {
						must(0, timeshim.Sleep(20*time.Millisecond))
						wantEqual(t, "upload", len(must(io.ReadAll(r.Body))), 20000)
						w.WriteHeader(http.StatusAccepted)
						return http.NewResponseController(w).Flush()
					})
				}
			})})
			for _, status := range []string{"202", "503"} {
				c := must(net.Dial("tcp", addr))
				t.Cleanup(func() { c.Close() })
				must(0, c.SetDeadline(time.Now().Add(ample)))
				send(c, "POST /"+status+" HTTP/1.1\r\nHost: test\r\nContent-Length: 20000\r\n\r\n"+strings.Repeat("x", 20000))
				clients[status] = c
			}
			until(t, "both handlers", func() bool { return began == 2 })
			return nil
		}, opts...), nil)
		for status, c := range clients {
			expect(t, c, "HTTP/1.1 "+status)
		}
	})
}
