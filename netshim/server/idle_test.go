package server_test

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"runtime"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/hub/hubtest"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
)

// eachDozingRoute runs body on the routes whose idle connections have no goroutine.
func eachDozingRoute(t *testing.T, body func(*testing.T, route)) {
	polled := func(t *testing.T, via route) {
		if testkit.HasPoller() {
			body(t, via)
		}
	}
	serverTLS, clientTLS := testcert.New(t)
	route{}.run(t, "clear", polled)
	route{serverTLS, clientTLS, false}.run(t, "tls", polled)
}

// goroutinesIn counts the goroutines that have function on their stacks.
func goroutinesIn(function string) int {
	stacks := make([]byte, 16<<20)
	return bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte(function+"("))
}

func ask(c net.Conn, path string) string {
	send(c, "GET "+path+" HTTP/1.1\r\nHost: test\r\n\r\n")
	got := readReply(bufio.NewReader(c))
	return must(got.text, got.err)
}

func goroutineName() string { return fmt.Sprint(native.ID()) }

func TestIdleConnectionsShareGoroutines(t *testing.T) {
	eachDozingRoute(t, func(t *testing.T, via route) {
		s := &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Context().Done() // Under TLS this starts a reader.
			must(0, greenlet.Yield())
			send(w, goroutineName())
		})}
		addr := via.serve(s)
		var clients []net.Conn
		used := map[string]bool{}
		for range 50 {
			clients = append(clients, via.secure(dial(t, addr)))
			for _, c := range []net.Conn{clients[len(clients)-1], clients[len(clients)/2]} {
				used[ask(c, "/")] = true
				must(0, greenlet.WaitIdle())
			}
		}
		if len(used) > len(clients)/10 { // On the coroutine baton, all greenlets share the spare ones.
			t.Errorf("requests that came one at a time ran on %d goroutines", len(used))
		}
		wantEqual(t, "goroutines of idle connections", goroutinesIn("h1.(*Conn).Serve"), 0)
		wantEqual(t, "goroutines of TLS readers", goroutinesIn("h1.(*Conn).startReadAhead.func1"), 0)
		for _, c := range clients {
			c.Close()
		}
		wantError(t, "Shutdown", s.Shutdown(ample), nil)
	})
}

// More handlers park at once than a baton keeps goroutines for.
func TestParkedHandlersDoNotHoldUpIdleConnections(t *testing.T) {
	const parked = 300
	eachDozingRoute(t, func(t *testing.T, via route) {
		var release syncshim.Event
		waiting := 0
		s := &server.HTTP{HeaderTimeout: ample, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/quick" {
				waiting++
				must(0, release.Wait())
			}
			send(w, r.URL.Path)
		})}
		addr := via.serve(s)
		var clients []net.Conn
		for range 1 + parked {
			clients = append(clients, via.secure(dial(t, addr)))
		}
		for round := range 2 {
			waiting = 0
			release.Clear()
			var askers []*greenlet.Greenlet
			for i, c := range clients[1:] {
				askers = append(askers, greenlet.Spawn(func() error {
					path := fmt.Sprint("/", round, "/", i)
					wantEqual(t, "the answer", ask(c, path), path)
					return nil
				}))
			}
			until(t, "the handlers", func() bool { return waiting == parked })
			wantEqual(t, "the answer beside them", ask(clients[0], "/quick"), "/quick")
			release.Set()
			for _, asker := range askers {
				must(0, asker.Wait())
			}
		}
		for _, c := range clients {
			c.Close()
		}
		wantError(t, "Shutdown", s.Shutdown(ample), nil)
		until(t, "the free goroutines to end", func() bool { return goroutinesIn("nextDozer") == 0 })
	})
}

func TestThreadThatAHandlerLeavesLockedServesNoOtherConnection(t *testing.T) {
	hubtest.Run(t, func() {
		s := &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			send(w, fmt.Sprint(native.LockedToThread()))
			if r.URL.Path == "/lock" {
				runtime.LockOSThread()
			}
		})}
		addr, _ := serveHTTP(s)
		locker, other := dial(t, addr), dial(t, addr)
		wantEqual(t, "locked before", ask(other, "/"), "false")
		ask(locker, "/lock")
		wantEqual(t, "another connection is locked", ask(other, "/"), "false")
		wantEqual(t, "the same connection is locked", ask(locker, "/"), "true")
		locker.Close()
		wantEqual(t, "locked after the close", ask(other, "/"), "false")
		other.Close()
		wantError(t, "Shutdown", s.Shutdown(ample), nil)
	}, hub.WithBaton(hub.ChannelBaton))
}

func TestGoexitInAHandlerEndsOnlyItsConnection(t *testing.T) {
	serve := func(t *testing.T) {
		s := &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/exit" {
				runtime.Goexit()
			}
			send(w, "fine")
		})}
		addr, _ := serveHTTP(s)
		leaver, other := dial(t, addr), dial(t, addr)
		ask(leaver, "/")
		ask(other, "/")
		send(leaver, "GET /exit HTTP/1.1\r\nHost: test\r\n\r\n")
		expectEOF(t, leaver)
		wantEqual(t, "the other connection's answer", ask(other, "/"), "fine")
		other.Close()
		wantError(t, "Shutdown", s.Shutdown(ample), nil)
	}
	testkit.Each(t, func(t *testing.T, opts ...hub.Option) { // in testkit.Run's hub, Goexit ends the test
		var failures reports
		main := func() error {
			serve(t)
			return nil
		}
		wantError(t, "Run", hub.Run(main, append(opts, failures.option())...), nil)
		wantEqual(t, "failures", len(failures), 1)
	})
}

// A program may close the connections that ConnState has called idle, and their clients may then
// send a request again. So a request that waits for its turn must not look idle.
func TestConnectionThatLooksIdleHasNoRequestInHand(t *testing.T) {
	eachDozingRoute(t, func(t *testing.T, via route) {
		idle := map[net.Conn]bool{}
		evicted := map[string]bool{}
		s := &server.HTTP{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			wantEqual(t, "the handler's connection was closed as idle", evicted[r.RemoteAddr], false)
			for c := range idle {
				if r.URL.Path == "/evict" {
					evicted[c.RemoteAddr().String()] = true
					c.Close()
				}
			}
		})}
		s.Configure = func(srv *http.Server) {
			srv.ConnState = func(c net.Conn, state http.ConnState) {
				delete(idle, c)
				if state == http.StateIdle {
					idle[c] = true
				}
			}
		}
		addr := via.serve(s)
		clients := []net.Conn{via.secure(dial(t, addr)), via.secure(dial(t, addr))}
		for _, c := range clients {
			ask(c, "/")
		}
		must(0, greenlet.WaitIdle())
		for _, c := range clients {
			send(c, "GET /evict HTTP/1.1\r\nHost: test\r\n\r\n")
		}
		for _, c := range clients {
			readReply(bufio.NewReader(c)) // One that was closed before it was read gets none.
			c.Close()
		}
		wantError(t, "Shutdown", s.Shutdown(ample), nil)
	})
}

// The race detector is what checks this: the reader shares nothing with the connection's greenlet.
func TestHijackedTLSConnectionIsReadOffTheHub(t *testing.T) {
	eachSecureRoute(t, func(t *testing.T, via route) {
		lines := make(chan string, 1)
		s := &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Context().Done() // This starts a reader, which Hijack stops.
			c, buffered, err := http.NewResponseController(w).Hijack()
			must(0, err)
			send(c, "ready")
			native.Go(func() {
				defer c.Close()
				line, _ := buffered.ReadString('\n')
				lines <- line
			})
		})}
		c := via.secure(dial(t, via.serve(s)))
		send(c, "GET / HTTP/1.1\r\nHost: test\r\n\r\n")
		expect(t, c, "ready")
		send(c, "hello\n")
		expectEOF(t, c)
		wantEqual(t, "the line", <-lines, "hello\n")
		c.Close()
		wantError(t, "Shutdown", s.Shutdown(ample), nil)
	})
}
