package server_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"testing"

	"github.com/greenhub/greenhub/greenlet"
	"github.com/greenhub/greenhub/internal/testkit"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/syncshim"
	"github.com/greenhub/greenhub/timeshim"
)

// reportEnd returns a handler that waits for its context's end, and answers with the cause and with
// its greenlet's cancellation.
func reportEnd(waiting *syncshim.Event) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = greenlet.WithContext(r.Context(), func() error {
			waiting.Set()
			return timeshim.Sleep(2 * ample)
		})
		fmt.Fprint(w, context.Cause(r.Context()), " ", greenlet.Cancelled())
	})
}

func TestHangUpEndsOnlyTheContextUnderTimeLimits(t *testing.T) {
	ways := map[string]func(http.Handler) http.Handler{
		"one":    func(h http.Handler) http.Handler { return server.Timeout(ample, h) },
		"nested": func(h http.Handler) http.Handler { return server.Timeout(ample, server.Timeout(ample, h)) },
		"in turn": func(h http.Handler) http.Handler {
			first := server.Timeout(ample, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { r.Context().Done() }))
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				first.ServeHTTP(w, r)
				server.Timeout(ample, h).ServeHTTP(w, r)
			})
		},
	}
	for name, limit := range ways {
		t.Run(name, func(t *testing.T) {
			eachRoute(t, func(t *testing.T, via route) {
				var waiting syncshim.Event
				c := via.secure(dial(t, via.serve(&server.HTTP{Handler: limit(reportEnd(&waiting))})))
				send(c, getRoot)
				must(0, waiting.Wait())
				must(0, c.(interface{ CloseWrite() error }).CloseWrite())
				wantEqual(t, "reply", readReply(bufio.NewReader(c)).text, "context canceled <nil>")
			})
		})
	}
}

func TestEndOfBaseContextReachesAHandlerUnderRequestTimeout(t *testing.T) {
	testkit.Run(t, func(t *testing.T) {
		base, end := context.WithCancelCause(t.Context())
		defer end(nil)
		var waiting syncshim.Event
		s := &server.HTTP{Handler: reportEnd(&waiting), RequestTimeout: ample}
		s.Configure = func(srv *http.Server) { srv.BaseContext = func(net.Listener) context.Context { return base } }
		c := dial(t, route{}.serve(s))
		send(c, getRoot)
		must(0, waiting.Wait())
		end(net.ErrClosed)
		wantEqual(t, "reply", readReply(bufio.NewReader(c)).text, net.ErrClosed.Error()+" <nil>")
	})
}

func TestPrintingAContextShowsNothingOfItsRequest(t *testing.T) {
	eachProtocol(t, func(t *testing.T, start func(http.HandlerFunc) *site) {
		show := func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, r.Context()) }
		s := start(func(w http.ResponseWriter, r *http.Request) {
			show(w, r)
			server.Timeout(ample, http.HandlerFunc(show)).ServeHTTP(w, r)
		})
		r := s.request("/", nil)
		r.Header.Set("Authorization", "secret")
		wantEqual(t, "the contexts", s.fetch(r).text, "request context\nrequest context\n")
		s.stop(t)
	})
}
