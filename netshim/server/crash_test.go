package server_test

import (
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/greenhub/greenhub/netshim"
	"github.com/greenhub/greenhub/netshim/server"
	"github.com/greenhub/greenhub/sim"
	"github.com/greenhub/greenhub/timeshim"
)

// The requests arrive together, so some have been parsed when the first handler crashes the host.
func TestCrashEndsRequestsThatAwaitTheirTurn(t *testing.T) {
	sim.Explore(t, func() error {
		var handled, answered int
		s := &server.HTTP{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			handled++
			sim.CurrentHost().Crash()
		})}
		s.Configure = func(srv *http.Server) {
			srv.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateIdle {
					answered++
				}
			}
		}
		sim.SetDefaultLink(sim.Link{})
		sim.NewHost("web", func() error { return s.Serve(must(netshim.Listen("tcp", ":80"))) })
		must(0, timeshim.Sleep(time.Second))
		var clients []net.Conn
		for range 5 {
			clients = append(clients, must(netshim.Dial("tcp", "web:80")))
		}
		must(0, timeshim.Sleep(time.Second))
		for _, c := range clients {
			_, _ = io.WriteString(c, "GET / HTTP/1.1\r\nHost: web\r\n\r\n") // The host may be down already.
		}
		must(0, timeshim.Sleep(time.Second))
		for _, c := range clients {
			c.Close()
		}
		wantEqual(t, "handlers", handled, 1)
		wantEqual(t, "requests that were answered", answered, 0)
		return nil
	}, sim.WithSeeds(20))
}
