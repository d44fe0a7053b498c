package server_test

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/hub"
	"github.com/greenhub/greenhub/internal/sched/core"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/monkey"
	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

func wantText(t *testing.T, what string, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%s lacks %q: %v", what, part, got)
		}
	}
}

// newSnare returns a wait that no kill ends, and what a report says of it.
func newSnare() (wait, release func(), says []string) {
	if monkey.Patched() {
		released := make(chan struct{})
		return func() { <-released }, func() { close(released) }, []string{"chan receive at ", "stuck_test.go:", "greenlet.Context().Done()"}
	}
	mu := new(syncshim.Mutex)
	mu.Lock()
	return func() { mu.Lock(); defer mu.Unlock() }, mu.Unlock, []string{"waiting in Mutex.Lock"}
}

func TestShutdownGivesUpOnAStuckHandler(t *testing.T) {
	sim.Explore(t, func() error {
		wait, release, says := newSnare()
		defer release()
		mux := http.NewServeMux()
		mux.HandleFunc("GET /items/{id}", func(http.ResponseWriter, *http.Request) {
			_ = greenlet.Scope(func(g *greenlet.Group) error {
				g.Spawn(func() error { wait(); return nil })
				return nil
			})
		})
		s := &server.HTTP{Handler: mux}
		addr, serving := serveHTTP(s)
		c := must(netshim.Dial("tcp", addr))
		defer c.Close()
		send(c, "GET /items/7?token=secret HTTP/1.1\r\n"+host+"\r\n")
		must(0, timeshim.Sleep(time.Second))

		start := core.Current().Now()
		errs := map[string]error{}
		joining := greenlet.Spawn(func() error { errs["Serve"] = serving.Join(); return nil })
		errs["Shutdown"] = s.Shutdown(time.Minute)
		must(0, joining.Join())
		for what, err := range errs {
			wantError(t, what, err, hub.ErrShutdownTimeout)
			wantError(t, what, err, hub.ErrTimeout)
			wantText(t, what, err, append(says, "(GET /items/{id})")...)
		}
		wantEqual(t, "the shutdown took", core.Current().Now().Sub(start).Round(time.Second), time.Minute+2*time.Second)
		wantEqual(t, "status", readReply(bufio.NewReader(c)).StatusCode, http.StatusServiceUnavailable)
		return nil
	}, sim.WithSeeds(3))
}

func TestKilledServeGivesUpOnAStuckHandlerButWaitsForAShield(t *testing.T) {
	sim.Explore(t, func() error {
		wait, release, says := newSnare()
		defer release()
		addr, serving := serve(&server.Stream{Handler: func(net.Conn) error {
			_ = greenlet.Scope(func(g *greenlet.Group) error {
				g.Spawn(func() error { sleepShielded(time.Hour); return nil })
				return nil
			})
			wait()
			return nil
		}})
		c := must(netshim.Dial("tcp", addr))
		defer c.Close()
		must(0, timeshim.Sleep(time.Second))
		start := core.Current().Now()
		serving.Kill()
		wantText(t, "Serve's error", serving.Join(), says...)
		wantEqual(t, "Serve took", core.Current().Now().Sub(start).Round(time.Minute), time.Hour)
		expectEOF(t, c)
		return nil
	}, sim.WithSeeds(3))
}

func TestHandlerHasItsTwoSecondsAfterAShield(t *testing.T) {
	sim.Explore(t, func() error {
		mu := new(syncshim.Mutex)
		mu.Lock()
		addr, serving := serve(&server.Stream{Handler: func(net.Conn) error {
			sleepShielded(2900 * time.Millisecond)
			mu.Lock()
			defer mu.Unlock()
			return nil
		}})
		c := must(netshim.Dial("tcp", addr))
		defer c.Close()
		must(0, timeshim.Sleep(time.Second))
		serving.Kill()
		must(0, timeshim.Sleep(3800*time.Millisecond)) // 1.9 s past the shield
		mu.Unlock()
		wantEqual(t, "it was given up", errors.Is(serving.Join(), hub.ErrShutdownTimeout), false)
		return nil
	}, sim.WithSeeds(3))
}

// routesOf returns the routes in h's dump.
func routesOf(h *hub.Hub) (routes string) {
	for _, info := range h.Dump().Greenlets {
		routes += info.Route
	}
	return routes
}

func TestDumpShowsRoutes(t *testing.T) {
	eachWayIn(t, func(t *testing.T, start func(*server.HTTP) *site) {
		var route string
		report := func(http.ResponseWriter, *http.Request) {
			h := hub.Current()
			var done syncshim.Event
			must(0, h.Post(func() { route = routesOf(h); done.Set() }))
			must(0, done.Wait())
		}
		mux := http.NewServeMux()
		mux.HandleFunc("POST /users/{id}", report)
		middleware := func(w http.ResponseWriter, r *http.Request) {
			if strings.HasPrefix(r.URL.Path, "/users/") {
				mux.ServeHTTP(w, r)
			} else {
				report(w, r)
			}
		}
		s := start(&server.HTTP{RequestTimeout: ample, Handler: http.HandlerFunc(middleware)})
		for path, want := range map[string]string{
			"/users/7?token=secret":        "POST /users/{id}",
			"/a%0Ab%3Cc?token=secret":      "POST /a%0Ab%3Cc",
			"/" + strings.Repeat("x", 999): "POST /" + strings.Repeat("x", 194) + "...",
		} {
			wantError(t, path, s.get(path).err, nil)
			wantEqual(t, "route", route, want)
		}
	})
}

func TestDumpShowsTheRouteThatStallsItsHub(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		var seen atomic.Bool
		mux := http.NewServeMux()
		mux.HandleFunc("/spin/{n}", func(http.ResponseWriter, *http.Request) {
			for !seen.Load() {
			}
		})
		s, h := serveSite(listen(), nil, &server.HTTP{Handler: mux}), hub.Current()
		defer s.stop(t)
		asking := greenlet.Spawn(func() error { return s.get("/spin/1").err })
		offHub(func() {
			defer seen.Store(true)
			route := ""
			for start := time.Now(); route == "" && time.Since(start) < ample; time.Sleep(time.Millisecond) {
				route = routesOf(h)
			}
			wantEqual(t, "route", route, "POST /spin/{n}")
		})
		wantError(t, "the request", asking.Join(), nil)
	}, hub.WithStallThreshold(0))
}
