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
