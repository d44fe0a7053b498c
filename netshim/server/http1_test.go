package server_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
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

func readReply(in *bufio.Reader) reply {
	response, err := http.ReadResponse(in, nil)
	if err != nil {
		return reply{Response: &http.Response{}, err: err}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return reply{response, string(text), err}
}

// simulate runs body against s, with one client.
func simulate(t *testing.T, newServer func() *server.HTTP, body func(c net.Conn)) {
	t.Helper()
	sim.Explore(t, func() error {
		s := newServer()
		addr, serving := serveHTTP(s)
		c := must(netshim.Dial("tcp", addr))
		body(c)
		c.Close()
		return errors.Join(s.Shutdown(time.Hour), serving.Join())
	}, sim.WithSeeds(3))
}

func TestDefaultLimitsEndStalledClients(t *testing.T) {
	for request, want := range map[string]time.Duration{
		"":                   10 * time.Second,
		"GET / HTTP/1.1\r\n": 10 * time.Second,
		getRoot:              2 * time.Minute,
		"POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 9\r\n\r\nab": time.Minute,
	} {
		simulate(t, func() *server.HTTP {
			return &server.HTTP{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) })}
		}, func(c net.Conn) {
			start := core.Current().Now()
			send(c, request)
			must(io.ReadAll(c))
			wantEqual(t, fmt.Sprintf("time to close %q", request), core.Current().Now().Sub(start).Round(5*time.Second), want)
		})
	}
}

func TestLimitsCountFromTheLatestActivity(t *testing.T) {
	simulate(t, func() *server.HTTP {
		return &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { must(w.Write(must(io.ReadAll(r.Body)))) })}
	}, func(c net.Conn) {
		in := bufio.NewReader(c)
		for _, idle := range []time.Duration{0, 110 * time.Second, 5 * time.Second, 70 * time.Second} {
			must(0, timeshim.Sleep(idle))
			send(c, "POST / HTTP/1.1\r\n"+host+"Content-Length: 3\r\n\r\n")
			for _, piece := range []string{"a", "b", "c"} {
				must(0, timeshim.Sleep(50*time.Second))
				send(c, piece)
			}
			wantEqual(t, "reply", readReply(in).text, "abc")
		}
		start := core.Current().Now()
		expectEOF(t, in)
		wantEqual(t, "time to close", core.Current().Now().Sub(start).Round(5*time.Second), 2*time.Minute)
	})
}

func TestClientsThatStallLoseTheirSlot(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		for _, config := range []*tls.Config{nil, serverTLS} {
			var failure error
			s := &server.HTTP{TLSConfig: config, ProgressTimeout: 20 * time.Millisecond}
			s.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				for block := make([]byte, 64<<10); failure == nil; {
					_, failure = w.Write(block)
				}
			})
			addr, _ := serveHTTP(s)
			client := &http.Client{Timeout: ample, Transport: &http.Transport{TLSClientConfig: clientTLS.Clone(), ForceAttemptHTTP2: true}}
			var response *http.Response
			url := map[bool]string{true: "http://", false: "https://"}[config == nil] + addr
			offHub(func() { response = must(client.Get(url)) }) //nolint:bodyclose // closed below
			until(t, "the write to fail", func() bool { return failure != nil })
			wantError(t, "Write", failure, os.ErrDeadlineExceeded)
			offHub(func() { response.Body.Close(); client.CloseIdleConnections() })
			wantError(t, "Shutdown", s.Shutdown(ample), nil)
		}
	})
}

func TestTimeoutNeverGivesACutOff200(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		s := start(server.Timeout(5*time.Millisecond, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/begun" {
				send(w, "half")
				w.(http.Flusher).Flush()
			}
			wantError(t, "Sleep", timeshim.Sleep(ample), hub.ErrTimeout)
			wantError(t, "the request's context", r.Context().Err(), context.DeadlineExceeded)
			if r.URL.Path == "/careless" {
				send(w, "done")
			}
		})).ServeHTTP)
		defer s.stop(t)
		wantEqual(t, "silent", s.get("/silent").StatusCode, http.StatusServiceUnavailable)
		wantEqual(t, "careless", s.get("/careless").StatusCode, http.StatusServiceUnavailable)
		wantEqual(t, "begun was aborted", s.get("/begun").err != nil, true)
	})
}

func TestHijackLiftsLimitAndRequestTimeout(t *testing.T) {
	simulate(t, func() *server.HTTP {
		return &server.HTTP{Limit: 1, RequestTimeout: time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/" {
				c, _, err := http.NewResponseController(w).Hijack()
				must(0, err)
				defer c.Close()
				wantError(t, "echo", echo(c), nil)
			}
		})}
	}, func(c net.Conn) {
		send(c, getRoot)
		must(0, timeshim.Sleep(time.Hour))
		ping(t, c)
		other := must(netshim.Dial("tcp", c.RemoteAddr().String()))
		defer other.Close()
		send(other, "GET /other HTTP/1.1\r\nHost: test\r\n\r\n")
		expect(t, other, answer)
	})
}

func TestEachRequestIsAGreenletOfItsOwn(t *testing.T) {
	var got reports
	scenario := func(t *testing.T) {
		got = nil
		addr, _ := serveHTTP(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			wantError(t, "Sleep", timeshim.Sleep(time.Millisecond), nil)
			wantEqual(t, "locals", len(core.Current().Values().Local), 0)
			core.Current().Values().Local = map[any]any{1: 1}
			switch r.URL.Path {
			case "/kill":
				greenlet.Current().Kill()
			case "/panic":
				panic("boom")
			case "/exit":
				runtime.Goexit()
			}
		})})
		for i, end := range []string{"/panic", "/exit"} {
			c := dial(t, addr)
			in := bufio.NewReader(c)
			for _, path := range []string{"/kill", "/", end} {
				send(c, "GET "+path+" HTTP/1.1\r\nHost: test\r\n\r\n")
				wantEqual(t, path, readReply(in).StatusCode, map[string]int{"/kill": 503, "/": 200}[path])
			}
			until(t, "the report", func() bool { return len(got) > i })
		}
		must(0, greenlet.WaitIdle())
		wantEqual(t, "reports", len(got), 2)
	}
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) { // in testkit.Run's hub, Goexit ends the test
		must(0, hub.Run(func() error { scenario(t); return nil }, append(opts, got.option())...))
	})
}

func TestOverrunUploadIsRefusedAtOnce(t *testing.T) {
	simulate(t, func() *server.HTTP {
		return &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 2))
			http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
		})}
	}, func(c net.Conn) {
		start := core.Current().Now()
		send(c, "POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 100\r\n\r\nabcd")
		got := readReply(bufio.NewReader(c))
		wantEqual(t, "status and close", fmt.Sprint(got.StatusCode, got.Close), "413 true")
		wantEqual(t, "prompt", core.Current().Now().Sub(start) < time.Second, true)
	})
}

func TestAtMost32KiBOfOutputIsHeldBack(t *testing.T) {
	const piece, held = 30 << 10, 32 << 10
	simulate(t, func() *server.HTTP {
		return &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			send(w, strings.Repeat("a", piece))
			send(w, strings.Repeat("b", piece))
			must(0, timeshim.Sleep(10*time.Minute))
		})}
	}, func(c net.Conn) {
		send(c, getRoot)
		must(0, c.SetReadDeadline(core.Current().Now().Add(time.Minute)))
		_, err := io.ReadFull(c, make([]byte, 2*piece-held))
		wantError(t, "Read while the handler sleeps", err, nil)
	})
}

func TestShutdownServesPipelinedRequests(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		for _, config := range []*tls.Config{nil, serverTLS} {
			s, began := &server.HTTP{TLSConfig: config}, false
			s.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) { began = true; until(t, "the shutdown", s.Stopping) })
			addr, _ := serveHTTP(s)
			c := dial(t, addr)
			if config != nil {
				c = netshim.TLSClient(c, clientTLS)
			}
			send(c, getRoot)
			until(t, "the handler", func() bool { return began })
			send(c, getRoot+getRoot)
			wantError(t, "Shutdown", s.Shutdown(ample), nil)
			in := bufio.NewReader(c)
			for i := range 3 {
				got := readReply(in)
				wantEqual(t, "status and close", fmt.Sprint(got.StatusCode, got.Close), fmt.Sprint(200, i == 2))
			}
		}
	})
}

// A halting connection keeps back all but the first bytes of a Write, once sendOnly is set.
type halting struct {
	net.Conn
	sendOnly int
	kept     []byte
}

func (c *halting) Write(p []byte) (int, error) {
	if c.sendOnly == 0 {
		return c.Conn.Write(p)
	}
	c.kept = append(c.kept, p[c.sendOnly:]...)
	_, err := c.Conn.Write(p[:c.sendOnly])
	return len(p), err
}

func TestShutdownWaitsForTheRestOfATLSRecord(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		s := &server.HTTP{TLSConfig: serverTLS, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}
		addr, serving := serveHTTP(s)
		begin := func(sendOnly int) (*halting, *bufio.Reader) {
			raw := &halting{Conn: dial(t, addr)}
			c := netshim.TLSClient(raw, clientTLS)
			in := bufio.NewReader(c)
			send(c, getRoot)
			wantEqual(t, "first status", readReply(in).StatusCode, http.StatusOK)
			raw.sendOnly = sendOnly
			if sendOnly > 0 {
				send(c, getRoot)
			}
			return raw, in
		}
		partial := map[*halting]*bufio.Reader{}
		for _, sendOnly := range []int{2, 5, 9} { // in the record's header, after it, and in the payload
			raw, in := begin(sendOnly)
			partial[raw] = in
		}
		_, idle := begin(0)
		stopping := greenlet.Spawn(func() error { return s.Shutdown(ample) })
		expectEOF(t, idle)
		must(0, timeshim.Sleep(50*time.Millisecond)) // The others must outlast the idle connection.
		for raw, in := range partial {
			must(raw.Conn.Write(raw.kept))
			got := readReply(in)
			wantEqual(t, fmt.Sprint("status and close after ", raw.sendOnly), fmt.Sprint(got.StatusCode, got.Close), "200 true")
		}
		wantError(t, "Shutdown", errors.Join(stopping.Join(), serving.Join()), nil)
	})
}

func TestFilesAreServedWhole(t *testing.T) {
	text, name := strings.Repeat("0123456789", 100_000), filepath.Join(t.TempDir(), "file")
	must(0, os.WriteFile(name, []byte(text), 0o600))
	testkit.Run(t, func(t *testing.T) {
		s := startSite(listen(), nil, nil, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, name) })
		defer s.stop(t)
		part := s.request("/", nil)
		part.Header.Set("Range", "bytes=3-9002")
		wantEqual(t, "part", s.fetch(part).text == text[3:9003], true)
		wantEqual(t, "whole", s.get("/").text == text, true)
	})
}

func TestHTTP2InTheClear(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var protocols http.Protocols
		protocols.SetUnencryptedHTTP2(true)
		s := &site{client: &http.Client{Timeout: ample, Transport: &http.Transport{Protocols: &protocols}}, server: &server.HTTP{
			Handler:   http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { send(w, r.Proto) }),
			Configure: func(srv *http.Server) { srv.Protocols = &protocols },
		}}
		s.addr, s.serving = serveHTTP(s.server)
		defer s.stop(t)
		s.url = "http://" + s.addr
		wantEqual(t, "protocol", s.get("/").text, "HTTP/2.0")
	})
}

// An opaqueListener wraps its connections, which panic on a "!".
type (
	opaqueListener struct{ net.Listener }
	opaqueConn     struct{ net.Conn }
)

func (l opaqueListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return opaqueConn{c}, err
}

func (c opaqueConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if string(p[:n]) == "!" {
		panic("in Read")
	}
	return n, err
}

func (c opaqueConn) Write(p []byte) (int, error) {
	if strings.HasSuffix(string(p), "!") {
		panic("in Write")
	}
	return c.Conn.Write(p)
}

func TestConnectionsOfAnOpaqueWrapper(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var outcomes []string
		try := func(fn func([]byte) (int, error)) {
			defer func() { outcomes = append(outcomes, fmt.Sprint(recover())) }()
			_, _ = fn([]byte("!"))
		}
		s := startSite(opaqueListener{must(net.Listen("tcp", "127.0.0.1:0"))}, nil, nil, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/leave" {
				awaitHangUp(r)
				outcomes = append(outcomes, fmt.Sprint(r.Context().Err()))
				return
			}
			c, _, err := http.NewResponseController(w).Hijack()
			must(0, err)
			defer c.Close()
			send(c, "ready")
			try(c.Read)
			try(func(p []byte) (n int, err error) {
				for err == nil { // the panic comes in a later Write than the one that caused it
					_, err = c.Write(p)
					must(0, timeshim.Sleep(time.Millisecond))
				}
				return 0, err
			})
		})
		defer s.stop(t)
		c := connect(t, s.addr, 1, getRoot)[0]
		expect(t, c, "ready")
		send(c, "!")
		expectEOF(t, c)
		connect(t, s.addr, 1, "GET /leave HTTP/1.1\r\nHost: test\r\n\r\n")[0].Close()
		until(t, "both handlers", func() bool { return len(outcomes) == 3 })
		for i, want := range []string{"in Read", "in Write", "canceled"} {
			wantEqual(t, outcomes[i], strings.Contains(outcomes[i], want), true)
		}
	})
}
