package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// stateCounts counts how often a server's connections have entered each state.
type stateCounts [http.StateClosed + 1]atomic.Int64

func (s *stateCounts) configure(srv *http.Server) {
	srv.ConnState = func(_ net.Conn, state http.ConnState) { s[state].Add(1) }
}

func (s *stateCounts) await(t *testing.T, state http.ConnState, n int) {
	t.Helper()
	until(t, fmt.Sprint(n, " connections to be ", state), func() bool { return s[state].Load() >= int64(n) })
}

func reset(c net.Conn) {
	must(0, c.(*netshim.TCPConn).SetLinger(0))
	must(0, c.Close())
}

func TestQueuedRequestsLeaveWithTheirClients(t *testing.T) {
	const upload = "PUT / HTTP/1.1\r\n" + host + "Content-Length: 5\r\n\r\nhello"
	eachRoute(t, func(t *testing.T, via route) {
		var states stateCounts
		var release syncshim.Event
		ran := 0
		addr := via.serve(&server.HTTP{Limit: 1, Configure: states.configure, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			ran++
			must(0, release.Wait())
		})})
		first := via.secure(dial(t, addr))
		send(first, getRoot)
		states.await(t, http.StateActive, 1)
		for i, request := range []string{getRoot, upload} {
			leaver := dial(t, addr)
			send(via.secure(leaver), request)
			states.await(t, http.StateActive, 2+i)
			reset(leaver)
			states.await(t, http.StateClosed, 1+i)
		}
		halfClosed := dial(t, addr)
		last := via.secure(halfClosed)
		send(last, upload)
		states.await(t, http.StateActive, 4)
		must(0, halfClosed.(*netshim.TCPConn).CloseWrite())
		release.Set()
		expect(t, first, answer)
		expect(t, last, answer)
		wantEqual(t, "handlers run", ran, 2)
	})
}

func TestQueuedRequestIsNotRunAfterAHalfCloseAndAReset(t *testing.T) {
	var ran int
	simulate(t, func() *server.HTTP {
		ran = 0
		return &server.HTTP{Limit: 1, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			ran++
			must(0, timeshim.Sleep(time.Minute))
		})}
	}, func(c net.Conn) {
		send(c, getRoot)
		must(0, timeshim.Sleep(time.Second))
		leaver := must(netshim.Dial("tcp", c.RemoteAddr().String()))
		send(leaver, getRoot)
		must(0, leaver.(*netshim.TCPConn).CloseWrite())
		must(0, timeshim.Sleep(time.Second))
		reset(leaver)
		must(0, timeshim.Sleep(time.Hour))
		wantEqual(t, "handlers run", ran, 1)
	})
}

func TestFullQueueAnswers503AtOnce(t *testing.T) {
	simulate(t, func() *server.HTTP {
		return &server.HTTP{Limit: 1, MaxQueued: 2, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			must(0, timeshim.Sleep(time.Minute))
		})}
	}, func(c net.Conn) {
		for range 2 { // the places come free again
			var clients []net.Conn
			for range 4 {
				client := must(netshim.Dial("tcp", c.RemoteAddr().String()))
				defer client.Close()
				send(client, getRoot)
				must(0, timeshim.Sleep(time.Second))
				clients = append(clients, client)
			}
			start := core.Current().Now()
			expect(t, clients[3], "HTTP/1.1 503")
			wantEqual(t, "prompt", core.Current().Now().Sub(start) < time.Second, true)
			for _, client := range clients[:3] {
				expect(t, client, answer)
			}
		}
	})
}

func TestFullQueueRefusesAClientThatHasStoppedSendingFirst(t *testing.T) {
	const refusal = "HTTP/1.1 503"
	var s *server.HTTP
	simulate(t, func() *server.HTTP {
		s = &server.HTTP{Limit: 1, MaxQueued: 2, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			must(0, timeshim.Sleep(time.Minute))
		})}
		return s
	}, func(c net.Conn) {
		ask := func(halfCloses bool) net.Conn {
			client := must(netshim.Dial("tcp", c.RemoteAddr().String()))
			send(client, getRoot)
			if halfCloses {
				must(0, client.(*netshim.TCPConn).CloseWrite())
			}
			must(0, timeshim.Sleep(time.Second))
			return client
		}
		wantAnswers := func(clients []net.Conn, answers ...string) {
			for i, client := range clients {
				expect(t, client, answers[i])
				client.Close()
			}
			wantEqual(t, "places taken", s.Queued(), 0)
		}
		wantAnswers([]net.Conn{ask(false), ask(true), ask(true), ask(false)}, answer, refusal, answer, answer)
		wantAnswers([]net.Conn{ask(false), ask(true), ask(false), ask(false), ask(false)}, answer, refusal, answer, answer, refusal)
	})
}

func TestMaxConnsPausesAcceptingAndIgnoresHijackedConnections(t *testing.T) {
	simulate(t, func() *server.HTTP {
		return &server.HTTP{MaxConns: 1, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/hijack" {
				c := hijack(w)
				defer c.Close()
				wantError(t, "echo", echo(c), nil)
			}
		})}
	}, func(c net.Conn) {
		send(c, getRoot)
		wantEqual(t, "first status", readReply(bufio.NewReader(c)).StatusCode, http.StatusOK)
		second := must(netshim.Dial("tcp", c.RemoteAddr().String()))
		defer second.Close()
		send(second, getRoot)
		err := greenlet.Timeout(time.Minute, func() error { return netshim.WaitReadable(second) })
		wantEqual(t, "the second client waits", err != nil, true)
		send(c, "GET /hijack HTTP/1.1\r\n"+host+"\r\n")
		expect(t, second, answer)
		ping(t, c)
	})
}

func TestQueuedHTTP2RequestsLeaveWhenCancelled(t *testing.T) {
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		var release syncshim.Event
		ran := 0
		s := serveSite(listen(), clientTLS, &server.HTTP{
			Limit: 1, MaxQueued: 1, MaxConns: 1, TLSConfig: serverTLS,
			Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				ran++
				must(0, release.Wait())
			}),
		})
		defer s.stop(t)
		defer release.Set()
		greenlet.Spawn(func() error { return s.get("/").err })
		until(t, "the first handler", func() bool { return ran == 1 })
		ctx, cancel := context.WithCancel(t.Context())
		refused := 0
		ask := func() error {
			if s.fetch(s.request("/", nil).WithContext(ctx)).StatusCode == http.StatusServiceUnavailable {
				refused++
			}
			return nil
		}
		pair := []*greenlet.Greenlet{greenlet.Spawn(ask), greenlet.Spawn(ask)}
		until(t, "a request to be refused", func() bool { return refused > 0 })
		cancel()
		must(0, greenlet.JoinAll(pair...))
		until(t, "the queue to empty", func() bool { return s.server.Queued() == 0 })
	})
}

func TestQueuedHTTP2UploadDoesNotStarveTheOneBeingRead(t *testing.T) {
	const window, size = 1 << 20, 3 << 20
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		began := false
		s := serveSite(listen(), clientTLS, &server.HTTP{Limit: 1, TLSConfig: serverTLS, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			began = true
			fmt.Fprint(w, must(io.Copy(io.Discard, r.Body)))
		})})
		defer s.stop(t)
		upload := func(body io.Reader) *greenlet.Greenlet {
			return greenlet.Spawn(func() error {
				wantEqual(t, "bytes read", s.fetch(s.request("/", body)).text, fmt.Sprint(size))
				return nil
			})
		}
		held, feed := io.Pipe()
		first := upload(held)
		until(t, "the first handler", func() bool { return began })
		body := &countingReader{Reader: strings.NewReader(strings.Repeat("x", size))}
		second := upload(body)
		until(t, "the second upload to fill its window", func() bool { return body.n.Load() >= window })
		offHub(func() {
			must(feed.Write(make([]byte, size)))
			feed.Close()
		})
		must(0, greenlet.JoinAll(first, second))
	})
}

type countingReader struct {
	io.Reader
	n atomic.Int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.n.Add(int64(n))
	return n, err
}
