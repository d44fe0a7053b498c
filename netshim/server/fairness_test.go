package server_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/base/native"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/internal/testkit/testcert"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
)

// stallsExpected keeps the warnings of stalls out of the log.
var stallsExpected = hub.WithStallThreshold(time.Hour)

// keepBaton stalls the hub for d, in a patched build too.
func keepBaton(d time.Duration) {
	native.Hide()
	defer native.Reveal()
	time.Sleep(d)
}

// givesWay reports whether another greenlet gets to run within n calls.
func givesWay(n int, call func()) bool {
	switched := false
	greenlet.Spawn(func() error { switched = true; return nil })
	for i := 0; i < n && !switched; i++ {
		call()
	}
	return switched
}

func TestCallsThatSendNothingGiveWay(t *testing.T) {
	row := strings.Repeat("x", 1<<10)
	testkit.Run(t, func(t *testing.T) {
		addr, _ := serveHTTP(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			wantEqual(t, "Write gives way", givesWay(10_000, func() { send(w, row) }), true)
			wantEqual(t, "Flush gives way", givesWay(10_000, w.(http.Flusher).Flush), true)
		})})
		c := dial(t, addr)
		send(c, "HEAD / HTTP/1.1\r\n"+host+"Connection: close\r\n\r\n")
		expect(t, c, answer)
		must(io.ReadAll(c))
	})
}

func TestStreamUnderHEADEndsWithItsClientOrAKill(t *testing.T) {
	eachRoute(t, func(t *testing.T, via route) {
		var failures []error
		s := &server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			err := flood(w)
			failures = append(failures, err)
		})}
		addr := via.serve(s)
		ask := func() net.Conn {
			c := via.secure(dial(t, addr))
			send(c, "HEAD / HTTP/1.1\r\n"+host+"\r\n")
			expect(t, c, answer)
			return c
		}
		ask().Close()
		until(t, "the first stream to end", func() bool { return len(failures) == 1 })
		ask()
		wantError(t, "Shutdown", s.Shutdown(0), hub.ErrTimeout)
		wantError(t, "the second stream", failures[1], hub.ErrKilled)
	})
}

func TestFinishedResponseIsSentBeforeAnotherHandlerRuns(t *testing.T) {
	const clients, rounds = 5, 100
	testkit.Run(t, func(t *testing.T) {
		if runtime.GOOS == "windows" {
			t.Skip("every Write switches on Windows")
		}
		var unanswered net.Conn // the client of the latest handler
		handled := 0
		byAddress := map[string]net.Conn{}
		addr, _ := serveHTTP(&server.HTTP{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if unanswered != nil {
				native.Hide()
				got := readReply(bufio.NewReader(unanswered)) // keeps the baton, so the server can send nothing more
				native.Reveal()
				must(0, got.err)
			}
			unanswered = byAddress[r.RemoteAddr]
			handled++
		})})
		for range clients {
			offHub(func() {
				c := must(net.Dial("tcp", addr))
				t.Cleanup(func() { c.Close() })
				must(0, c.SetDeadline(time.Now().Add(ample)))
				byAddress[c.LocalAddr().String()] = c
			})
		}
		for round := range rounds {
			for _, c := range byAddress {
				send(c, "POST / HTTP/1.1\r\n"+host+"Content-Length: 1\r\n\r\nx") // the handler leaves the body
			}
			until(t, "the handlers", func() bool { return handled == (round+1)*clients })
		}
	})
}

func TestPipelinedRequestsGiveWay(t *testing.T) {
	const requests = 120 // they fit one read
	testkit.Run(t, func(t *testing.T) {
		handled, before := 0, requests
		addr, _ := serveHTTP(&server.HTTP{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			if handled == 0 {
				greenlet.Spawn(func() error { before = handled; return nil })
			}
			handled++
		})})
		send(dial(t, addr), strings.Repeat(getRoot, requests))
		until(t, "the handlers", func() bool { return handled == requests })
		wantEqual(t, "another greenlet ran meanwhile", before < requests, true)
	})
}

func TestRequestThatCameInTimeSurvivesABusyHub(t *testing.T) {
	const idle = 300 * time.Millisecond
	request := "GET / HTTP/1.1\r\n" + host + "Cookie: " + strings.Repeat("x", 9000) + "\r\n\r\n"
	eachRoute(t, func(t *testing.T, via route) {
		var states stateCounts
		c := via.secure(dial(t, via.serve(&server.HTTP{IdleTimeout: idle, Configure: states.configure, Handler: http.NotFoundHandler()})))
		in := bufio.NewReader(c)
		start := time.Now()
		send(c, getRoot)
		must(0, readReply(in).err)
		states.await(t, http.StateIdle, 1)
		_, err := io.WriteString(c, request)
		if time.Since(start) > idle/2 {
			t.Skip("the machine is too busy to send in time")
		}
		must(0, err)
		keepBaton(idle)
		wantEqual(t, "status", readReply(in).StatusCode, http.StatusNotFound)
	}, stallsExpected)
}

func TestHandshakeGetsBackWhatABusyHubTook(t *testing.T) {
	const limit = 200 * time.Millisecond
	serverTLS, clientTLS := testcert.New(t)
	testkit.Run(t, func(t *testing.T) {
		busy := serverTLS.Clone()
		busy.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
			greenlet.Spawn(func() error { keepBaton(4 * limit); return nil })
			return nil, nil
		}
		addr, _ := serve(&server.Stream{TLSConfig: busy, HandshakeTimeout: limit, Handler: echo})
		ping(t, netshim.TLSClient(dial(t, addr), clientTLS))
	}, stallsExpected)
}

func TestFileIsServedWhileOffloadsAreFull(t *testing.T) {
	text, name := strings.Repeat("x", 10_000), filepath.Join(t.TempDir(), "file")
	must(0, os.WriteFile(name, []byte(text), 0o600))
	testkit.Run(t, func(t *testing.T) {
		var full atomic.Bool
		var release syncshim.Event
		defer release.Set()
		greenlet.Spawn(func() error {
			_, _ = hub.Offload(func(context.Context) (int, error) { full.Store(true); return 0, release.Wait() })
			return nil
		})
		until(t, "the offloaded call", full.Load)
		s := startSite(listen(), nil, nil, func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, name) })
		defer s.stop(t)
		wantEqual(t, "whole", s.get("/").text == text, true)
	}, hub.WithOffloadLimit(1))
}

func TestFlushCountsAsOneWrite(t *testing.T) {
	const callsPerSwitch = 64
	eachRoute(t, func(t *testing.T, via route) {
		if runtime.GOOS == "windows" || via.wrapped {
			t.Skip("every Write switches")
		}
		addr := via.serve(&server.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			emit := func() {
				send(w, "x")
				w.(http.Flusher).Flush()
			}
			must(0, greenlet.Yield())
			wantEqual(t, "a run gives way", givesWay(callsPerSwitch, emit), false)
			wantEqual(t, "one more gives way", givesWay(1, emit), true)
		})})
		c := via.secure(dial(t, addr))
		send(c, getRoot)
		must(0, readReply(bufio.NewReader(c)).err)
	})
}
